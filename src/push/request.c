#include "push/request.h"

#include <string.h>

#include "base/text.h"
#include "model/header.h"

char *request_next_header(const struct request *request, const char *line)
{
    const struct buffer *headers = &request->headers;
    size_t at = line ? (size_t)(line - headers->data) + strlen(line) + 1 : 0;
    return at < headers->size ? headers->data + at : NULL;
}

char *request_find_header(const struct request *request, const char *name)
{
    char *line = request_next_header(request, NULL);
    while (line && !header_names_match(line, strcspn(line, ":"), name))
        line = request_next_header(request, line);
    return line;
}

static void start_line(struct request *request, const char *name)
{
    struct buffer *headers = &request->headers;
    char *old = request_find_header(request, name);
    if (old) {
        size_t size = strlen(old) + 1;
        headers->size -= size;
        memmove(old, old + size, headers->size - (size_t)(old - headers->data));
    }
    buffer_add_text(headers, name);
}

void request_set_header(struct request *request, const char *name, const char *value, size_t size)
{
    for (; size > 0 && (*value == ' ' || *value == '\t'); size--)
        value++;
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

static void write_default(const struct request *request, const char *name, const char *line,
                          struct buffer *out)
{
    if (!request_find_header(request, name))
        buffer_add_text(out, line);
}

void request_write_head(const struct request *request, const char *host, const char *target,
                        struct buffer *out)
{
    buffer_add_text(out, request->method ? request->method : "POST");
    buffer_add_text(out, " ");
    if (request->target.size > 0)
        buffer_add(out, request->target.data, request->target.size);
    else
        buffer_add_text(out, target);
    buffer_add_text(out, " HTTP/1.1\r\nHost: ");
    buffer_add_text(out, host);
    write_default(request, "Accept", "\r\nAccept: */*", out);
    for (const char *line = NULL; (line = request_next_header(request, line));) {
        if (strchr(line, ':')[1]) {
            buffer_add_text(out, "\r\n");
            buffer_add_text(out, line);
        }
    }
    write_default(request, "Content-Type", "\r\nContent-Type: application/json", out);
    write_default(request, "User-Agent", "\r\nUser-Agent: Penstock/" PENSTOCK_VERSION, out);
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
