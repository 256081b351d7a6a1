#include "push/credentials/token_source.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/base64.h"
#include "model/header.h"
#include "push/credentials/jws.h"

#define ASSERTION_SECONDS 3600
#define LONGEST_TOKEN (16 * KIB)

/* If the server does not say. Should the token end sooner, a 401 brings a new one. */
#define ASSUMED_SECONDS 3600
#define MOST_SECONDS (DAY / SECOND)

static void add_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        unsigned char letter = (unsigned char)*text;
        buffer_printf(out, isalnum(letter) || strchr("-._~", letter) ? "%c" : "%%%02X", letter);
    }
}

static void add_field(struct buffer *form, const char *name, const char *value)
{
    buffer_add_text(form, "&");
    add_escaped(form, name);
    buffer_add_text(form, "=");
    add_escaped(form, value);
}

/* Moves the buffer's text to the arena. */
static char *keep(struct buffer *text, struct arena *arena)
{
    char *kept = arena_text(arena, buffer_text(text));
    buffer_clear(text);
    return kept;
}

static const char *escape(const char *text, struct arena *arena)
{
    struct buffer escaped = {0};
    add_escaped(&escaped, text);
    return keep(&escaped, arena);
}

char *token_source_basic(const char *user, const char *password, struct arena *arena)
{
    const char *pair = arena_printf(arena, "%s:%s", user, password);
    struct buffer value = {0};
    buffer_add_text(&value, "Basic ");
    text_add_base64(&value, pair, strlen(pair));
    return keep(&value, arena);
}

struct token_source token_source_oauth2(const struct oauth2_client *client, struct arena *arena)
{
    struct token_source source = {.url = client->url};
    struct buffer form = {0};
    buffer_add_text(&form, "grant_type=client_credentials");
    for (size_t i = 0; i < client->scope_count; i++) {
        buffer_add_text(&form, i == 0 ? "&scope=" : "+");
        add_escaped(&form, client->scopes[i]);
    }
    for (size_t i = 0; i < client->parameter_count; i++)
        add_field(&form, client->parameters[i]->key, client->parameters[i]->value);
    if (client->secret_in_body) {
        add_field(&form, "client_id", client->id);
        add_field(&form, "client_secret", client->secret);
    } else { /* RFC 6749, 2.3.1, has both escaped first */
        source.authorization =
            token_source_basic(escape(client->id, arena), escape(client->secret, arena), arena);
    }
    source.form = keep(&form, arena);
    return source;
}

/* "" unless `object` is one, and has such a string. */
static const char *text_of(const json_object *object, const char *name)
{
    json_object *value = json_object_object_get(object, name);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

bool token_source_google(struct token_source *source, const char *key_file, struct arena *arena,
                         struct error *err)
{
    json_object *file = json_tokener_parse(key_file);
    *source = (struct token_source){
        .url = arena_text(arena, text_of(file, "token_uri")),
        .form = "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=",
        .key_id = arena_text(arena, text_of(file, "private_key_id")),
        .email = arena_text(arena, text_of(file, "client_email")),
    };
    const char *pem = text_of(file, "private_key");
    if (strcmp(text_of(file, "type"), "service_account") != 0 || !source->url[0] ||
        !source->email[0])
        error_set(err, STATUS_INVALID_ARGUMENT,
                  "expected the JSON key of a service account, with type, client_email, "
                  "private_key and token_uri");
    else if (!(source->key = jws_read_key(pem, strlen(pem), err)))
        error_set(err, err->status, "private_key: %s", err->message);
    json_object_put(file);
    return source->key;
}

void token_source_describe(const struct token_source *source, const char *audience,
                           struct buffer *out)
{
    buffer_printf(out, "%s\n%s\n", source->url, source->form);
    if (source->key)
        buffer_printf(out, "%s\n%s\n%s", source->email, source->key_id, audience);
    else if (source->authorization)
        buffer_add_text(out, source->authorization);
}

static void add_assertion(const struct token_source *source, const char *audience, micros now,
                          struct buffer *out)
{
    struct buffer claims = {0};
    buffer_add_text(&claims, "{");
    jws_add_claim(&claims, "iss", source->email);
    jws_add_claim(&claims, "aud", source->url);
    jws_add_claim(&claims, "target_audience", audience);
    buffer_printf(&claims, "\"exp\":%" PRId64 ",\"iat\":%" PRId64 "}",
                  now / SECOND + ASSERTION_SECONDS, now / SECOND);
    jws_sign(source->key, source->key_id, &claims, out);
    buffer_clear(&claims);
}

void token_source_request(const struct token_source *source, const char *audience, micros now,
                          struct request *out)
{
    request_set_text(out, "Content-Type", "application/x-www-form-urlencoded");
    request_set_text(out, "Accept", "application/json");
    if (source->authorization)
        request_set_text(out, "Authorization", source->authorization);
    buffer_add_text(&out->body, source->form);
    if (source->key)
        add_assertion(source, audience, now, &out->body);
}

/* Only the codes of RFC 6749, since anything else could be an echo of the client's secret. */
static const char *error_code(const json_object *reply)
{
    static const char *const codes[] = {
        "invalid_request",     "invalid_client",         "invalid_grant", "invalid_scope",
        "unauthorized_client", "unsupported_grant_type", "access_denied"};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(text_of(reply, "error"), codes[i]) == 0)
            return codes[i];
    return NULL;
}

/* Some servers send numbers as strings, which json-c reads too. */
static int64_t seconds_of(const json_object *object, const char *name, int64_t absent)
{
    const json_object *value = json_object_object_get(object, name);
    return value ? MAX(json_object_get_int64(value), 0) : absent;
}

/* From the issuer's own two times, so that our clock does not matter. */
static int64_t id_token_seconds(const char *token)
{
    const char *payload = strchr(token, '.');
    struct arena scratch = {0};
    ProtobufCBinaryData bytes;
    json_object *claims = NULL;
    if (payload && base64_decode(payload + 1, strcspn(payload + 1, "."), &bytes, &scratch) &&
        bytes.len > 0)
        claims = json_tokener_parse(arena_copy(&scratch, bytes.data, bytes.len));
    int64_t seconds =
        seconds_of(claims, "exp", 0) - seconds_of(claims, "iat", clock_wall() / SECOND);
    json_object_put(claims);
    arena_clear(&scratch);
    return seconds;
}

static char *read_token(bool wants_id_token, const json_object *reply, micros *lifetime,
                        struct error *err)
{
    const char *field = wants_id_token ? "id_token" : "access_token";
    const char *token = text_of(reply, field), *type = text_of(reply, "token_type");
    size_t size = strlen(token);
    int64_t seconds =
        wants_id_token ? id_token_seconds(token) : seconds_of(reply, "expires_in", ASSUMED_SECONDS);
    *lifetime = MIN(MAX(seconds, 0), MOST_SECONDS) * SECOND;
    if (size == 0 || size > LONGEST_TOKEN || !header_is_value(token, size))
        error_set(err, STATUS_UNAVAILABLE, "its reply has no usable %s", field);
    else if (type[0] && strcasecmp(type, "bearer") != 0)
        error_set(err, STATUS_UNAVAILABLE, "its token_type is not Bearer");
    else
        return memory_text(token);
    return NULL;
}

char *token_source_read(bool wants_id_token, int status, const char *reply, micros *lifetime,
                        struct error *err)
{
    json_object *parsed = json_tokener_parse(reply);
    const char *code = error_code(parsed);
    char *token = NULL;
    if (code)
        error_set(err, STATUS_UNAVAILABLE, "HTTP %d, %s", status, code);
    else if (status / 100 != 2)
        error_set(err, STATUS_UNAVAILABLE, "HTTP %d", status);
    else
        token = read_token(wants_id_token, parsed, lifetime, err);
    json_object_put(parsed);
    return token;
}
