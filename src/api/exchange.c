#include "api/exchange.h"

#include <string.h>
#include <strings.h>

#include "api/served.h"

#define ROW(name, text) [HEADER_##name] = {text, sizeof(text) - 1},
static const struct {
    const char *text;
    size_t size;
} header_names[] = {REQUEST_HEADERS(ROW)};

struct header_line {
    const char *name, *value;
    struct header_line *earlier;
};

bool exchange_count_head(struct exchange *exchange, size_t size)
{
    exchange->head_size += size;
    if (exchange->head_size <= EXCHANGE_MAX_HEAD_SIZE)
        return true;
    if (!exchange->malformed)
        exchange->malformed = arena_printf(
            &exchange->arena, "The request's URL and headers exceed the limit: %zu bytes.",
            EXCHANGE_MAX_HEAD_SIZE);
    return false;
}

static bool is_for_api(const char *target)
{
    return !target || strncmp(target, "/v1/", strlen("/v1/")) == 0 ||
           strncmp(target, "/google.", strlen("/google.")) == 0;
}

const char *exchange_header(struct exchange *exchange, const char *name)
{
    size_t size = 0;
    for (const struct header_line *line = exchange->lines; line; line = line->earlier)
        if (strcasecmp(line->name, name) == 0)
            size += strlen(line->value) + 2;
    if (size == 0)
        return NULL;

    /* HTTP/2 splits one Cookie header into many. */
    char separator = strcasecmp(name, "cookie") == 0 ? ';' : ',';
    char *joined = arena_alloc(&exchange->arena, size + 1), *at = joined + size;
    *at = '\0';
    for (const struct header_line *line = exchange->lines; line; line = line->earlier) {
        if (strcasecmp(line->name, name) != 0)
            continue;
        at -= strlen(line->value) + 2;
        mempcpy(mempcpy(at, (char[]){separator, ' '}, 2), line->value, strlen(line->value));
    }
    return joined + 2;
}

void exchange_add_header(struct exchange *exchange, const char *name, size_t name_size,
                         const char *value, size_t value_size)
{
    if (!is_for_api(exchange->target)) {
        struct header_line *line = ARENA_NEW(&exchange->arena, struct header_line);
        *line =
            (struct header_line){arena_copy(&exchange->arena, name, name_size),
                                 arena_copy(&exchange->arena, value, value_size), exchange->lines};
        exchange->lines = line;
    }
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (header_names[i].size != name_size ||
            strncasecmp(header_names[i].text, name, name_size) != 0)
            continue;
        const char *earlier = exchange->headers[i];
        exchange->headers[i] = arena_copy(&exchange->arena, value, value_size);
        if (earlier && i != HEADER_USER_AGENT && strcasecmp(earlier, exchange->headers[i]) != 0)
            exchange->malformed =
                arena_printf(&exchange->arena, "The request has two different %s headers.",
                             header_names[i].text);
        return;
    }
}

bool exchange_only_reads(const struct exchange *exchange)
{
    return strcmp(exchange->verb, "GET") == 0 || strcmp(exchange->verb, "HEAD") == 0;
}

bool exchange_gets(const struct exchange *exchange, const char *path)
{
    size_t size = strlen(path);
    return strncmp(exchange->target, path, size) == 0 &&
           (!exchange->target[size] || exchange->target[size] == '?') &&
           exchange_only_reads(exchange);
}

static bool is_reading(const struct exchange *exchange)
{
    return exchange->served && exchange->served->call.method->request;
}

void exchange_receive(struct exchange *exchange, const char *data, size_t size)
{
    if (is_reading(exchange))
        served_receive(exchange->served, data, size);
}

void exchange_end_request(struct exchange *exchange)
{
    if (is_reading(exchange))
        exchange->served->codec->end_request(exchange->served);
}

void exchange_break(struct exchange *exchange, const struct error *err)
{
    if (exchange->served)
        served_break(exchange->served, err);
}

void exchange_abandon(struct exchange *exchange)
{
    if (exchange->served)
        served_cancel(exchange->served);
}

void exchange_drained(struct exchange *exchange)
{
    const struct call *call = exchange->served ? &exchange->served->call : NULL;
    if (call && call->watcher && call->watcher->drained)
        call->watcher->drained(call->watcher_arg);
}
