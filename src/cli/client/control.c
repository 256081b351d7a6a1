/* control.c - the commands that steer one subscription's delivery. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/client/settings.h"
#include "cli/terminal/terminal.h"
#include "model/operations.pb-c.h"
#include "model/requests.pb-c.h"
#include "model/times.h"

/* How far this machine's clock may be ahead of Redis's. */
#define CLOCK_SKEW MINUTE

static json_object *post(struct session *session, const char *method, const void *request)
{
    return session_call(session, "POST", session->name, method, request);
}

bool control_pause(struct session *session)
{
    return session_conclude(session, post(session, ":pause", &(Empty)EMPTY__INIT),
                            arena_printf(&session->arena, "Paused %s.", session->name));
}

bool control_resume(struct session *session)
{
    return session_conclude(session, post(session, ":resume", &(Empty)EMPTY__INIT),
                            arena_printf(&session->arena, "Resumed %s.", session->name));
}

static bool read_time(const char *text, micros now, micros *out)
{
    Duration ago = DURATION__INIT;
    const char *span = text + (*text == '-');
    if (strcmp(text, "now") != 0 && !duration_read(span, strlen(span), &ago))
        return timestamp_parse(text, strlen(text), out);
    *out = now - MIN(duration_micros(&ago), now);
    return true;
}

/* A seek to before the oldest message that is owed loses none, and needs no confirmation. */
static bool confirm_time(struct session *session, micros time, const char *target)
{
    json_object *page = session_call(session, "GET", session->name, ":peek?pageSize=1", NULL);
    if (!page)
        return false;
    micros oldest = document_time(page, "/messages/0/message/publishTime");
    if (!oldest && !*document_text(page, "/nextPageToken"))
        oldest = clock_wall() - CLOCK_SKEW;
    return time <= oldest ||
           session_confirm(session,
                           arena_printf(&session->arena,
                                        "%s will not get the messages published before %s.",
                                        session->name, target));
}

/* These two return where the seek leads, in words, once it is confirmed. */

static const char *aim_at_time(struct session *session, SeekRequest *request)
{
    micros time;
    if (!read_time(arguments_text(session->arguments, FLAG_TIME), clock_wall(), &time)) {
        SESSION_REFUSE(session, "--time needs a time such as 2030-01-31T09:00:00Z, \"now\", or how "
                                "long ago, such as 2h");
        return NULL;
    }
    request->time = timestamp_new(time, &session->arena);
    struct buffer text = {0};
    text_add_time(&text, time);
    const char *target = arena_text(&session->arena, buffer_text(&text));
    buffer_clear(&text);
    return confirm_time(session, time, target) ? target : NULL;
}

static const char *aim_at_snapshot(struct session *session, SeekRequest *request)
{
    bool confirmed = settings_apply(session, &request->base, NULL) &&
                     session_confirm(session, arena_printf(&session->arena,
                                                           "%s will not get the older messages "
                                                           "that %s does not hold.",
                                                           session->name, request->snapshot));
    return confirmed ? request->snapshot : NULL;
}

bool control_seek(struct session *session)
{
    bool by_time = arguments_has(session->arguments, FLAG_TIME);
    if (by_time == arguments_has(session->arguments, FLAG_SNAPSHOT))
        return SESSION_REFUSE(session, "give either --time or --snapshot");
    SeekRequest request = SEEK_REQUEST__INIT;
    const char *target = (by_time ? aim_at_time : aim_at_snapshot)(session, &request);
    return target && session_conclude(
                         session, post(session, ":seek", &request),
                         arena_printf(&session->arena, "Moved %s to %s.", session->name, target));
}

bool control_redrive(struct session *session)
{
    RedriveRequest request = REDRIVE_REQUEST__INIT;
    if (!settings_apply(session, &request.base, NULL))
        return false;
    json_object *reply = post(session, ":redrive", &request);
    if (!reply && strstr(session->err.message, "deadLetterSubscription"))
        session->outcome = "Give it with --dead-letter-subscription.";
    uint64_t count = document_number(reply, "/redriven");
    return session_conclude(session, reply,
                            arena_printf(&session->arena,
                                         "Sent %" PRIu64 " dead letter%s back to %s.", count,
                                         terminal_plural(count), session->name));
}

bool control_rotate_secret(struct session *session)
{
    RotateSecretRequest request = ROTATE_SECRET_REQUEST__INIT;
    if (!settings_apply(session, &request.base, NULL))
        return false;
    json_object *reply = post(session, ":rotateSecret", &request);
    return session_conclude(session, reply, document_text(reply, "/secret"));
}
