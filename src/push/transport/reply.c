#include "push/transport/reply.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "push/transport/retry_after.h"

/* The rest of a reply is read only to keep the connection. Past this, a new one is cheaper. */
#define MAX_SIZE (128 * KIB)

static struct reply *reply_of(llhttp_t *parser)
{
    return CONTAINER_OF(parser, struct reply, parser);
}

static bool asks_to_wait(const struct reply *reply)
{
    return reply->status == 429 || reply->status == 503;
}

static void add_text(struct reply_snippet *text, const char *data, size_t size)
{
    size_t at = MIN(text->size, sizeof text->start - 1);
    memcpy(text->start + at, data, MIN(size, sizeof text->start - 1 - at));
    text->size += size;
}

static void take_status(struct reply *reply, int status)
{
    if (status >= 200)
        reply->status = status;
}

/* Where to keep a header's value, or NULL. Of each name, the first one counts. */
static struct reply_snippet *place_for(struct reply *reply, const char *name)
{
    if (!asks_to_wait(reply))
        return NULL;
    struct reply_snippet *value = strcasecmp(name, "retry-after") == 0 ? &reply->retry_after
                                  : strcasecmp(name, "date") == 0      ? &reply->date
                                                                       : NULL;
    return value && value->size == 0 ? value : NULL;
}

void reply_add_header(struct reply *reply, const char *name, const char *value)
{
    struct reply_snippet *place = place_for(reply, name);
    uint64_t status;
    if (place)
        add_text(place, value, strlen(value));
    else if (name[0] == ':' && text_parse_decimal(value, &status) && status <= 999)
        take_status(reply, (int)status);
}

void reply_add_body(struct reply *reply, const char *data, size_t size)
{
    size_t kept = MIN(size, sizeof reply->excerpt - reply->excerpt_size);
    memcpy(reply->excerpt + reply->excerpt_size, data, kept);
    reply->excerpt_size += kept;
    if (reply->body)
        buffer_add(reply->body, data, size);
}

bool reply_count(struct reply *reply, size_t size)
{
    reply->size += size;
    return reply->size > MAX_SIZE;
}

static int on_status(llhttp_t *parser)
{
    take_status(reply_of(parser), parser->status_code);
    return HPE_OK;
}

static int on_name(llhttp_t *parser, const char *data, size_t size)
{
    if (asks_to_wait(reply_of(parser)))
        add_text(&reply_of(parser)->name, data, size);
    return HPE_OK;
}

static int on_name_complete(llhttp_t *parser)
{
    struct reply *reply = reply_of(parser);
    reply->value = place_for(reply, reply->name.start);
    reply->name = (struct reply_snippet){0};
    return HPE_OK;
}

static int on_value(llhttp_t *parser, const char *data, size_t size)
{
    if (reply_of(parser)->value)
        add_text(reply_of(parser)->value, data, size);
    return HPE_OK;
}

/* Returns 1 for the statuses that have no body, whatever their headers say. */
static int on_head_complete(llhttp_t *parser)
{
    return parser->status_code == 204 || parser->status_code == 304;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    reply_add_body(reply_of(parser), data, size);
    return HPE_OK;
}

static int on_complete(llhttp_t *parser)
{
    struct reply *reply = reply_of(parser);
    if (!reply->status)
        return HPE_OK; /* an interim reply */
    reply->leaves_connection_usable = llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_status_complete = on_status,
    .on_header_field = on_name,
    .on_header_field_complete = on_name_complete,
    .on_header_value = on_value,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_complete,
};

void reply_reset(struct reply *reply, struct buffer *body)
{
    *reply = (struct reply){.body = body};
    llhttp_init(&reply->parser, HTTP_RESPONSE, &callbacks);
    llhttp_set_lenient_keep_alive(&reply->parser, 1); /* to read on after "HTTP/1.0 100" */
}

bool reply_read(struct reply *reply, const char *data, size_t size)
{
    bool is_too_long = reply_count(reply, size);
    if (llhttp_execute(&reply->parser, data, size) == HPE_OK)
        return is_too_long;
    if (llhttp_get_error_pos(&reply->parser) != data + size)
        reply->leaves_connection_usable = false; /* more came than the reply */
    return true;
}

struct outcome reply_outcome(const struct reply *reply)
{
    struct outcome outcome = {.kind = OUTCOME_REPLIED,
                              .status = reply->status,
                              .reason = "HTTP ",
                              .excerpt_size = reply->excerpt_size};
    char *digit = outcome.reason + strlen(outcome.reason);
    for (int unit = 100; unit > 0; unit /= 10)
        *digit++ = (char)('0' + reply->status / unit % 10);
    memcpy(outcome.excerpt, reply->excerpt, reply->excerpt_size);

    if (reply->retry_after.size > 0)
        outcome.retry_after =
            retry_after_parse(reply->retry_after.start,
                              reply->date.size > 0 ? reply->date.start : NULL, clock_redis());
    return outcome;
}
