#include "cli/client/remote.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client/input.h"
#include "model/url.h"

#define DEFAULT_URL "http://127.0.0.1:8085"
#define LONGEST_TOKEN (8 * KIB)

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *choose_url(const struct arguments *arguments, struct arena *arena)
{
    const char *server = arguments_text(arguments, FLAG_SERVER);
    const char *given = server ? server : variable("PUBSUB_EMULATOR_HOST");
    if (!given || strstr(given, "://"))
        return arena_text(arena, given ? given : DEFAULT_URL);
    char *plain = arena_printf(arena, "http://%s", given);
    return !server || url_is_loopback(plain) ? plain : arena_printf(arena, "https://%s", given);
}

static bool read_url(struct remote *remote, const struct arguments *arguments, struct arena *arena,
                     struct error *err)
{
    char *url = choose_url(arguments, arena);
    if (!url_check_endpoint(url, true, err) || strpbrk(url, "?#"))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the gateway's address must be HOST:PORT or a URL such as "
                         "https://gateway:8085, with no user, password or query");
    for (char *end = strchr(url, '\0'); end[-1] == '/';)
        *--end = '\0';
    remote->url = url;
    return true;
}

/* An error leaves the path out, in case the token itself was given in its place. */
static char *read_token_file(const char *path, struct arena *arena, struct error *err)
{
    char *text = arena_zeroed(arena, LONGEST_TOKEN + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LONGEST_TOKEN, file) : 0;
    bool is_read = file && !ferror(file);
    if (!is_read)
        error_set(err, STATUS_INTERNAL, "cannot read the token's file: %s", strerror(errno));
    else if (size == LONGEST_TOKEN || strlen(text) < size)
        is_read = error_set(err, STATUS_INVALID_ARGUMENT,
                            "the token's file must hold a token alone, in UTF-8");
    if (file)
        fclose(file);
    return is_read ? text : NULL;
}

static bool read_token(struct remote *remote, const struct arguments *arguments,
                       struct arena *arena, struct error *err)
{
    const char *path = arguments_text(arguments, FLAG_TOKEN_FILE);
    const char *text = path ? read_token_file(path, arena, err) : variable("PENSTOCK_TOKEN");
    if (!text)
        return !path;
    text += strspn(text, BYTE_ORDER_MARK BLANKS);
    size_t size = 0;
    while (isgraph((unsigned char)text[size]))
        size++;
    if (size == 0 || text[size + strspn(text + size, BLANKS)])
        return error_set(err, STATUS_INVALID_ARGUMENT, "the token must be one word of ASCII");
    remote->token = arena_copy(arena, text, size);

    if (url_is_plaintext(remote->url) && !url_is_loopback(remote->url) &&
        !arguments_has(arguments, FLAG_TOKEN_IN_CLEAR))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the token would go unencrypted to %.200s: use https://, or give --%s",
                         remote->url, flags[FLAG_TOKEN_IN_CLEAR].name);
    return true;
}

bool remote_read(struct remote *out, const struct arguments *arguments, struct arena *arena,
                 struct error *err)
{
    out->ca_file = arguments_text(arguments, FLAG_CA_FILE);
    return arguments_duration(arguments, FLAG_TIMEOUT, &out->timeout, err) &&
           read_url(out, arguments, arena, err) && read_token(out, arguments, arena, err);
}
