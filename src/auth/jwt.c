#include "auth/jwt.h"

#include <json-c/json.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/check.h"
#include "model/base64.h"

#define LEAST_KEY_BITS 2048
#define LONGEST_TOKEN (4 * KIB)
#define PUBSUB_AUDIENCE "https://pubsub.googleapis.com"
#define SCOPE_PREFIX "https://www.googleapis.com/auth/"

enum {
    SKEW_SECONDS = 60,
    LONGEST_LIFETIME_SECONDS = 3600,
};

const struct error jwt_unknown_credentials = {
    STATUS_UNAUTHENTICATED,
    "The bearer token is neither a principal's token nor an RS256 JWT signed with a principal's "
    "key.",
};

EVP_PKEY *jwt_read_key(const char *pem)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    CHECK(text);
    /* The last argument is a passphrase, without which OpenSSL might ask the terminal for one. */
    X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, "");
    (void)BIO_reset(text);
    EVP_PKEY *key = NULL;
    if (certificate)
        key = X509_get_pubkey(certificate);
    else if (!strstr(pem, "PRIVATE KEY"))
        key = PEM_read_bio_PUBKEY(text, NULL, NULL, "");
    X509_free(certificate);
    BIO_free(text);
    ERR_clear_error();
    if (key && EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= LEAST_KEY_BITS)
        return key;
    EVP_PKEY_free(key);
    return NULL;
}

static json_object *parse_part(const char *start, const char *end, struct arena *arena)
{
    ProtobufCBinaryData text;
    if (!base64_decode(start, (size_t)(end - start), &text, arena) || text.len == 0)
        return NULL;
    return json_tokener_parse(arena_copy(arena, text.data, text.len));
}

static json_object *member(const json_object *object, const char *name, json_type type)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, name, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

/* "" for what is absent or no string. */
static const char *text_of(const json_object *object, const char *name)
{
    json_object *value = member(object, name, json_type_string);
    return value ? json_object_get_string(value) : "";
}

static bool is_signed_by(const struct principal *principal, const char *token, const char *last_dot,
                         struct arena *arena)
{
    ProtobufCBinaryData signature;
    if (!base64_decode(last_dot + 1, strlen(last_dot + 1), &signature, arena))
        return false;
    bool is_signed = false;
    for (size_t i = 0; i < principal->key_count && !is_signed; i++) {
        EVP_MD_CTX *context = EVP_MD_CTX_new();
        CHECK(context);
        is_signed =
            EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, principal->keys[i]) == 1 &&
            EVP_DigestVerify(context, signature.data, signature.len, (const uint8_t *)token,
                             (size_t)(last_dot - token)) == 1;
        EVP_MD_CTX_free(context);
    }
    ERR_clear_error();
    return is_signed;
}

/* gRPC's libraries put the service's name after the origin. */
static bool is_under(const char *audience, const char *origin)
{
    size_t size = strlen(origin);
    return strncmp(audience, origin, size) == 0 &&
           (!audience[size] || audience[size] == '/' || origin[size - 1] == '/');
}

static bool is_meant_for_us(const struct principals *all, const json_object *claims,
                            struct arena *arena)
{
    if (!json_object_object_get_ex(claims, "aud", NULL)) {
        const char *scopes = arena_printf(arena, " %s ", text_of(claims, "scope"));
        return strstr(scopes, " " SCOPE_PREFIX "pubsub ") ||
               strstr(scopes, " " SCOPE_PREFIX "cloud-platform ");
    }
    const char *audience = text_of(claims, "aud");
    for (size_t i = 0; i < all->audience_count; i++)
        if (is_under(audience, all->audiences[i]))
            return true;
    return is_under(audience, PUBSUB_AUDIENCE);
}

static int64_t seconds_of(const json_object *claims, const char *name)
{
    return json_object_get_int64(json_object_object_get(claims, name));
}

/* What is wrong with the claims, or NULL. */
static const char *find_fault(const struct principals *all, const json_object *claims, micros now,
                              struct arena *arena)
{
    int64_t issued = seconds_of(claims, "iat"), expires = seconds_of(claims, "exp");
    int64_t seconds = now / SECOND;
    if (strcmp(text_of(claims, "sub"), text_of(claims, "iss")) != 0)
        return "its sub must equal its iss";
    if (issued <= 0 || expires <= 0)
        return "it needs both iat and exp";
    if (MAX(issued, seconds_of(claims, "nbf")) > seconds + SKEW_SECONDS)
        return "it is not valid yet, so check the clocks";
    if (expires <= seconds - SKEW_SECONDS)
        return "it has expired";
    if (expires - issued > LONGEST_LIFETIME_SECONDS + SKEW_SECONDS)
        return "it lasts more than an hour";
    if (!is_meant_for_us(all, claims, arena))
        return "its aud must be " PUBSUB_AUDIENCE "/ or in auth.audiences, or with no aud its "
               "scope must include " SCOPE_PREFIX "pubsub";
    return NULL;
}

const struct principal *jwt_verify(const struct principals *all, const char *token, micros now,
                                   micros *expires, struct error *err)
{
    const char *first_dot = strchr(token, '.'), *last_dot = strrchr(token, '.');
    *err = jwt_unknown_credentials;
    if (first_dot == last_dot || strlen(token) > LONGEST_TOKEN)
        return NULL;

    struct arena arena = {0};
    json_object *header = parse_part(token, first_dot, &arena);
    json_object *claims = parse_part(first_dot + 1, last_dot, &arena);
    const struct principal *principal = principals_find(
        all, arena_printf(&arena, PRINCIPAL_SERVICE_ACCOUNT "%s", text_of(claims, "iss")));
    bool is_valid = principal && strcmp(text_of(header, "alg"), "RS256") == 0 &&
                    !json_object_object_get_ex(header, "crit", NULL) &&
                    is_signed_by(principal, token, last_dot, &arena);
    const char *fault = is_valid ? find_fault(all, claims, now, &arena) : NULL;
    if (fault)
        is_valid = error_set(err, STATUS_UNAUTHENTICATED, "The JWT is refused: %s.", fault);
    if (is_valid)
        *expires = (seconds_of(claims, "exp") + SKEW_SECONDS) * SECOND;
    json_object_put(header);
    json_object_put(claims);
    arena_clear(&arena);
    return is_valid ? principal : NULL;
}
