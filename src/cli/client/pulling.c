/* pulling.c - taking messages from a subscription. None is acknowledged before it is written. */
#include "cli/client/delivery.h"
#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/terminal/terminal.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"

/* Few enough that a slow reader of the output still acks them within their deadline. */
#define MOST_AT_ONCE 250

static json_object *acknowledge(struct session *session, char **ack_ids, size_t count)
{
    AcknowledgeRequest request = ACKNOWLEDGE_REQUEST__INIT;
    request.ack_ids = ack_ids;
    request.n_ack_ids = count;
    return session_call(session, "POST", session->name, ":acknowledge", &request);
}

static bool hand_over(struct session *session, json_object *messages, size_t count)
{
    bool acks = arguments_has(session->arguments, FLAG_AUTO_ACK);
    struct arena arena = {0};
    char **ack_ids = ARENA_ARRAY(&arena, char *, count);
    for (size_t i = 0; i < count; i++) {
        json_object *received = json_object_array_get_idx(messages, i);
        ack_ids[i] = arena_text(&arena, document_text(received, "/ackId"));
        if (!*ack_ids[i])
            continue;
        if (acks)
            json_object_object_del(received, "ackId");
        delivery_print(received, "", session->wants_json);
    }
    bool is_done = terminal_flush(&session->err) && (!acks || acknowledge(session, ack_ids, count));
    if (!is_done)
        session->outcome = "The last messages pulled were not acknowledged, and will come again.";
    arena_clear(&arena);
    return is_done;
}

bool pulling_run(struct session *session)
{
    bool follows = arguments_has(session->arguments, FLAG_FOLLOW);
    uint64_t limit = follows ? UINT64_MAX : 1;
    if (!arguments_number(session->arguments, FLAG_PULL_LIMIT, 1, UINT64_MAX, &limit,
                          &session->err))
        return false;

    PullRequest request = PULL_REQUEST__INIT;
    request.return_immediately = !follows;
    if (follows)
        client_allow_wait(session->client, LONGEST_PULL_WAIT);
    uint64_t pulled = 0;
    size_t count;
    do {
        request.max_messages = (int32_t)MIN(limit - pulled, MOST_AT_ONCE);
        json_object *reply = session_call(session, "POST", session->name, ":pull", &request);
        json_object *messages = document_at(reply, "/receivedMessages");
        count = document_length(messages);
        if (!reply || (count > 0 && !hand_over(session, messages, count)))
            return false;
        pulled += count;
    } while (pulled < limit && (follows || count > 0));

    if (pulled == 0 && !session->wants_json)
        terminal_say(stderr, "No message is ready. --follow waits for one.");
    return true;
}

bool pulling_ack(struct session *session)
{
    size_t count = session->arguments->operand_count - 1;
    return session_conclude(session, acknowledge(session, session->arguments->operands + 1, count),
                            arena_printf(&session->arena, "Acknowledged %zu message%s.", count,
                                         terminal_plural(count)));
}
