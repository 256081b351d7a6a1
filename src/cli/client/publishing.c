/* publishing.c - where a publish's data comes from, and the publish of a single message. */
#include <string.h>

#include "cli/client/bulk.h"
#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/client/settings.h"
#include "model/message.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"

static bool publish_one(struct session *session, PubsubMessage *message, const char *data,
                        size_t size)
{
    message->data = (ProtobufCBinaryData){size, (uint8_t *)data};
    if (!validate_messages(&message, 1, &session->err))
        return false;
    PublishRequest request = PUBLISH_REQUEST__INIT;
    request.messages = &message;
    request.n_messages = 1;
    json_object *reply = session_call(session, "POST", session->name, ":publish", &request);
    if (!reply && client_is_in_doubt(session->client))
        session->outcome = "The message may or may not have been published.";
    return session_conclude(session, reply,
                            arena_printf(&session->arena, "Published message %s to %s.",
                                         document_text(reply, "/messageIds/0"), session->name));
}

static bool publish_whole(struct session *session, struct input *input, PubsubMessage *message)
{
    while (!input->has_ended)
        if (!input_fill(input, MAX_PUBLISH_BYTES, &session->err))
            return false;
    return publish_one(session, message, input->held.data, input->held.size);
}

/* Which flag gives the data, if any does. */
static bool choose_source(struct session *session, enum flag *chosen)
{
    static const enum flag sources[] = {FLAG_MESSAGE, FLAG_FILE, FLAG_JSONL, FLAG_MESSAGES};
    const struct arguments *arguments = session->arguments;
    size_t count = arguments->operand_count - 1;
    *chosen = FLAG_NONE;
    for (const struct given_flag *given = arguments->given; given->flag; given++) {
        for (size_t i = 0; i < COUNT_OF(sources); i++) {
            if (given->flag == sources[i]) {
                *chosen = given->flag;
                count++;
            }
        }
    }
    if (count > 1 || (count == 0 && !arguments_has(arguments, FLAG_ATTRIBUTE)))
        return SESSION_REFUSE(session, "give one MESSAGE, --file, --jsonl or --messages; "
                                       "\"-\" is standard input");
    return true;
}

bool publishing_run(struct session *session)
{
    const struct arguments *arguments = session->arguments;
    PubsubMessage message = PUBSUB_MESSAGE__INIT;
    enum flag source;
    if (!choose_source(session, &source) || !settings_apply(session, &message.base, NULL))
        return false;
    bool by_lines = source == FLAG_JSONL || source == FLAG_MESSAGES;
    if (!by_lines && arguments_has(arguments, FLAG_FROM_LINE))
        return SESSION_REFUSE(session, "--from-line needs --jsonl or --messages");
    if (by_lines && message_attribute(&message, ATTRIBUTE_IDEMPOTENCY_KEY))
        return SESSION_REFUSE(session,
                              "with one " ATTRIBUTE_IDEMPOTENCY_KEY " for every line, only the "
                              "first would be kept: give each its own, with --messages");

    const char *text = source ? arguments_text(arguments, source) : arguments->operands[1];
    if (source == FLAG_MESSAGE || (!source && (!text || strcmp(text, "-") != 0)))
        return publish_one(session, &message, text, text ? strlen(text) : 0);

    struct input input;
    bool published = input_open(&input, text, &session->err) &&
                     (by_lines ? bulk_publish(session, &input, &message)
                               : publish_whole(session, &input, &message));
    input_close(&input);
    return published;
}
