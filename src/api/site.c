#include "api/site.h"

#include <string.h>

#include "api/rest.h"
#include "console/files.h"

#define FOLDER "/console/"

#define CONTENT_POLICY                                                                  \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'"

static bool is_in_folder(const struct exchange *exchange)
{
    return strncmp(exchange->target, FOLDER, strlen(FOLDER)) == 0;
}

bool site_claims(const struct exchange *exchange)
{
    return exchange_gets(exchange, "/") || exchange_gets(exchange, "/console") ||
           (is_in_folder(exchange) && exchange_only_reads(exchange));
}

static void send_file(struct exchange *exchange, const struct console_file *file)
{
    const struct header headers[] = {
        {"content-type", file->content_type},  {"content-security-policy", CONTENT_POLICY},
        {"x-content-type-options", "nosniff"}, {"referrer-policy", "no-referrer"},
        {"cache-control", "no-cache"},         {0},
    };
    struct buffer body = {0};
    buffer_add(&body, file->bytes, file->size);
    exchange->transport->respond(exchange, 200, headers, &body);
}

void site_serve(struct exchange *exchange)
{
    if (!is_in_folder(exchange)) {
        /* Relative, since a proxy may serve the gateway under a path of its own. */
        static const struct header headers[] = {{"location", "console/"}, {0}};
        exchange->transport->respond(exchange, 302, headers, &(struct buffer){0});
        return;
    }
    const char *path = exchange->target + strlen(FOLDER);
    const struct console_file *file =
        console_find(arena_copy(&exchange->arena, path, strcspn(path, "?")));
    if (file)
        send_file(exchange, file);
    else
        rest_refuse(exchange, &(struct error){STATUS_NOT_FOUND, "The console has no such file."});
}
