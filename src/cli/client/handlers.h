/* handlers.h - the client's commands. Each is named after its file, and fails as session.h says. */
#pragma once

#include "cli/client/session.h"

bool resources_create(struct session *session);
bool resources_list(struct session *session);
bool resources_describe(struct session *session);
bool resources_update(struct session *session);
bool resources_delete(struct session *session);
bool resources_detach(struct session *session);

bool publishing_run(struct session *session);

bool pulling_run(struct session *session);
bool pulling_ack(struct session *session);

bool status_run(struct session *session);
bool status_attempts(struct session *session);

bool backlog_peek(struct session *session);
bool backlog_dead_letters(struct session *session);

bool control_pause(struct session *session);
bool control_resume(struct session *session);
bool control_seek(struct session *session);
bool control_redrive(struct session *session);
bool control_rotate_secret(struct session *session);

bool receiver_run(struct session *session);

bool completion_print_script(struct session *session);
bool completion_suggest(struct session *session);
