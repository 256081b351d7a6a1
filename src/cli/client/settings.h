/* settings.h - fills a request from the flags that name its fields. */
#pragma once

#include "cli/client/session.h"
#include "model/common.pb-c.h"

/* Values live in the session's arena. `mask`, unless NULL, gets the path of each field that a flag
 * sets or clears. An empty value clears. A map or a list grows with each flag. */
bool settings_apply(struct session *session, ProtobufCMessage *request, FieldMask *mask);

/* Puts the labels that --update-labels and --remove-labels leave alone into `resource`, from the
 * gateway. Does nothing without those flags. */
bool settings_keep_labels(struct session *session, ProtobufCMessage *resource);

/* If the gateway's error starts with a field's path, puts that field's flag before it. */
void settings_blame_flag(struct session *session);
