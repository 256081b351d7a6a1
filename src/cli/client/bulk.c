#include "cli/client/bulk.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "cli/client/json_syntax.h"
#include "cli/terminal/terminal.h"
#include "model/json.h"
#include "model/message.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"

#define BATCH_BYTES MIB
#define LONGEST_LINE (MAX_PUBLISH_BYTES / 2 * 3) /* room for base64 and the JSON around it */

struct bulk {
    struct session *session;
    struct input *input;
    const PubsubMessage *common;
    bool lines_are_data; /* rather than whole messages */

    struct arena arena; /* holds the batch */
    PubsubMessage *batch[MAX_PUBLISH_MESSAGES];
    size_t count, bytes;
    uint64_t last_line; /* of the batch */

    uint64_t published;
    uint64_t next_line; /* all before it are published, blank or skipped */
    bool is_refused;    /* the batch was sent, and not confirmed */
};

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(UNUSED int signal)
{
    is_interrupted = true;
}

static void show_progress(struct bulk *bulk)
{
    const struct input *input = bulk->input;
    const char *text = arena_printf(&bulk->arena, "Published %" PRIu64, bulk->published);
    if (input->size > 0)
        text =
            arena_printf(&bulk->arena, "%s (%" PRIu64 "%%)", text,
                         100 * (input->consumed - (input->held.size - input->taken)) / input->size);
    terminal_progress(text);
}

static bool send_batch(struct bulk *bulk)
{
    if (bulk->count == 0)
        return true;
    PublishRequest request = PUBLISH_REQUEST__INIT;
    request.messages = bulk->batch;
    request.n_messages = bulk->count;
    bulk->is_refused =
        !session_call(bulk->session, "POST", bulk->session->name, ":publish", &request);
    if (bulk->is_refused)
        return false;
    bulk->published += bulk->count;
    bulk->next_line = bulk->last_line + 1;
    bulk->count = bulk->bytes = 0;
    show_progress(bulk);
    arena_clear(&bulk->arena);
    return true;
}

static void add_common(PubsubMessage *message, const PubsubMessage *common, struct arena *arena)
{
    if (message->ordering_key.len == 0)
        message->ordering_key = common->ordering_key;
    if (common->n_attributes == 0)
        return;
    Attribute **all = ARENA_ARRAY(arena, Attribute *, message->n_attributes + common->n_attributes);
    for (size_t i = 0; i < message->n_attributes; i++)
        all[i] = message->attributes[i];
    message->attributes = all;
    for (size_t i = 0; i < common->n_attributes; i++)
        if (!message_attribute(message, (const char *)common->attributes[i]->key.data))
            all[message->n_attributes++] = common->attributes[i];
}

/* It is judged here as the gateway would judge it, so that an error can name its line. */
static bool add_line(struct bulk *bulk, const char *line, size_t size, struct error *err)
{
    if (utf8_valid_prefix(line, size) < size || strlen(line) < size)
        return error_set(err, STATUS_INVALID_ARGUMENT, "it is not UTF-8 text");
    PubsubMessage *message = wire_new(&pubsub_message__descriptor, &bulk->arena);
    if (bulk->lines_are_data)
        message->data =
            (ProtobufCBinaryData){size, (uint8_t *)arena_copy(&bulk->arena, line, size)};
    if (bulk->lines_are_data ? !json_syntax_check(line, err)
                             : !json_decode(&message->base, line, size, &bulk->arena, err))
        return false;
    add_common(message, bulk->common, &bulk->arena);
    if (!validate_messages(&message, 1, err))
        return false;
    bulk->batch[bulk->count++] = message;
    bulk->last_line = bulk->input->line;
    return true;
}

static bool take_line(struct bulk *bulk, const char *line, size_t size)
{
    struct error *err = &bulk->session->err;
    size_t bytes = size + pubsub_message__get_packed_size(bulk->common);
    bool is_full = bulk->count == MAX_PUBLISH_MESSAGES || bulk->bytes + bytes > BATCH_BYTES;
    if (is_full && !send_batch(bulk))
        return false;
    bulk->bytes += bytes;
    return add_line(bulk, line, size, err) ||
           error_set(err, err->status, "%.200s, line %" PRIu64 ": %s", bulk->input->name,
                     bulk->input->line, err->message);
}

/* May leave a batch unsent. */
static bool read_lines(struct bulk *bulk)
{
    struct input *input = bulk->input;
    struct error *err = &bulk->session->err;
    while (!is_interrupted) {
        size_t size;
        const char *line = input_take_line(input, &size);
        if (line) {
            if (input->line >= bulk->next_line && !take_line(bulk, line, size))
                return false;
        } else if (input->has_ended) {
            return true;
        } else if (bulk->count > 0 && !input_is_ready(input)) { /* a slow writer's lines go now */
            if (!send_batch(bulk))
                return false;
        } else if (!input_fill(input, LONGEST_LINE, err)) {
            return false;
        }
    }
    return error_set(err, STATUS_CANCELLED, "interrupted");
}

static const char *describe_cut(const struct bulk *bulk)
{
    struct arena *arena = &bulk->session->arena;
    uint64_t cut = bulk->next_line;
    bool is_in_doubt = bulk->is_refused && client_is_in_doubt(bulk->session->client);
    if (bulk->published == 0 && !is_in_doubt)
        return "Nothing was published.";
    const char *rest = arena_printf(arena, "Nothing from line %" PRIu64 " on was.", cut);
    if (is_in_doubt)
        rest = arena_printf(arena,
                            "Lines %" PRIu64 " to %" PRIu64
                            " may or may not have been, and nothing after them was.",
                            cut, bulk->last_line);
    return arena_printf(arena,
                        "%" PRIu64 " message%s published before line %" PRIu64
                        ". %s To go on, add --from-line %" PRIu64 ".",
                        bulk->published, bulk->published == 1 ? " was" : "s were", cut, rest, cut);
}

static void conclude(const struct bulk *bulk)
{
    if (bulk->session->wants_json)
        terminal_say(stdout, "{\"published\":%" PRIu64 ",\"nextLine\":%" PRIu64 "}",
                     bulk->published, bulk->next_line);
    else if (!bulk->session->outcome)
        terminal_say(stdout, "Published %" PRIu64 " message%s to %s.", bulk->published,
                     terminal_plural(bulk->published), bulk->session->name);
}

bool bulk_publish(struct session *session, struct input *input, const PubsubMessage *common)
{
    struct bulk bulk = {.session = session, .input = input, .common = common};
    if (!arguments_number(session->arguments, FLAG_FROM_LINE, 1, UINT64_MAX, &bulk.next_line,
                          &session->err))
        return false;
    bulk.lines_are_data = arguments_has(session->arguments, FLAG_JSONL);

    /* The first signal lets the batch under way finish, so that the cut is known. */
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    bool is_read = read_lines(&bulk);
    bool is_sent = !bulk.is_refused && send_batch(&bulk);
    terminal_progress("");
    if (!is_read || !is_sent)
        session->outcome = describe_cut(&bulk);
    conclude(&bulk);
    arena_clear(&bulk.arena);
    return is_read && is_sent;
}
