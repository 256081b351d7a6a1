/* ack_id.h - an ack ID is a message's claim in hex, so it works through any gateway and outlives
 * the stream that carried it. */
#pragma once

#include "queue/fetch.h"

#define ACK_ID_LENGTH 30

/* `claim` is of one message. */
char *ack_id_format(struct claim claim, struct arena *arena);

bool ack_id_parse(const char *text, struct claim *out);
