#include "push/transport/request.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "model/header.h"

/* The line after `line`, or with NULL the first. NULL after the last. */
static char *next_header(const struct request *request, const char *line)
{
    const struct buffer *headers = &request->headers;
    size_t at = line ? (size_t)(line - headers->data) + strlen(line) + 1 : 0;
    return at < headers->size ? headers->data + at : NULL;
}

static char *find_header(const struct request *request, const char *name)
{
    char *line = next_header(request, NULL);
    while (line && !header_names_match(line, strcspn(line, ":"), name))
        line = next_header(request, line);
    return line;
}

static void start_line(struct request *request, const char *name)
{
    struct buffer *headers = &request->headers;
    char *old = find_header(request, name);
    if (old) {
        size_t size = strlen(old) + 1;
        headers->size -= size;
        memmove(old, old + size, headers->size - (size_t)(old - headers->data));
    }
    buffer_add_text(headers, name);
}

void request_set_header(struct request *request, const char *name, const char *value, size_t size)
{
    /* HTTP/1.1 ignores blanks around a value, and HTTP/2 forbids them. */
    for (; size > 0 && isblank((unsigned char)*value); size--)
        value++;
    while (size > 0 && isblank((unsigned char)value[size - 1]))
        size--;
    start_line(request, name);
    buffer_add_text(&request->headers, ": ");
    buffer_add(&request->headers, value, size);
    buffer_add(&request->headers, "", 1);
}

void request_set_text(struct request *request, const char *name, const char *value)
{
    request_set_header(request, name, value, strlen(value));
}

void request_omit_header(struct request *request, const char *name)
{
    start_line(request, name);
    buffer_add(&request->headers, ":", sizeof ":");
}

struct request_field request_public_field(const char *name, const char *value)
{
    return (struct request_field){name, value, strlen(name), strlen(value), true};
}

static void list_default(const struct request *request, const char *name, const char *value,
                         request_field_fn *take, void *arg)
{
    if (!find_header(request, name))
        take(arg, request_public_field(name, value));
}

void request_list_fields(const struct request *request, request_field_fn *take, void *arg)
{
    list_default(request, "Accept", "*/*", take, arg);
    for (const char *line = NULL; (line = next_header(request, line));) {
        const char *colon = strchr(line, ':');
        if (colon[1])
            take(arg, (struct request_field){line, colon + 2, (size_t)(colon - line),
                                             strlen(colon + 2), false});
    }
    list_default(request, "Content-Type", "application/json", take, arg);
    list_default(request, "User-Agent", "Penstock/" PENSTOCK_VERSION, take, arg);
}

const char *request_method(const struct request *request)
{
    return request->method ? request->method : "POST";
}

const char *request_target(const struct request *request, const char *usual, size_t *size)
{
    *size = request->target.size > 0 ? request->target.size : strlen(usual);
    return request->target.size > 0 ? request->target.data : usual;
}

static void write_field(void *out, struct request_field field)
{
    buffer_add(out, "\r\n", 2);
    buffer_add(out, field.name, field.name_size);
    buffer_add(out, ": ", 2);
    buffer_add(out, field.value, field.value_size);
}

void request_write_head(const struct request *request, const char *host, const char *target,
                        struct buffer *out)
{
    size_t target_size;
    target = request_target(request, target, &target_size);
    buffer_add_text(out, request_method(request));
    buffer_add_text(out, " ");
    buffer_add(out, target, target_size);
    buffer_add_text(out, " HTTP/1.1\r\nHost: ");
    buffer_add_text(out, host);
    request_list_fields(request, write_field, out);
    buffer_add_text(out, "\r\nContent-Length: ");
    text_add_decimal(out, request->body.size);
    buffer_add_text(out, "\r\n\r\n");
}

size_t request_size(const struct request *request)
{
    return request->target.capacity + request->headers.capacity + request->body.capacity;
}

void request_clear(struct request *request)
{
    buffer_clear(&request->target);
    buffer_clear(&request->headers);
    buffer_clear(&request->body);
    *request = (struct request){0};
}
