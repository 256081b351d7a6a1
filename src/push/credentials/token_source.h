/* token_source.h - how to ask a server for an access token, and how to read its answer. No I/O. */
#pragma once

#include <openssl/types.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "model/common.pb-c.h"
#include "push/transport/request.h"

/* OAuth2's client credentials grant or, with `key`, Google's exchange of a service account's
 * signed assertion for an ID token. Its owner frees `key`; the rest is in an arena. */
struct token_source {
    const char *url;
    const char *form;          /* all of the body that is the same each time */
    const char *authorization; /* or NULL */

    EVP_PKEY *key;
    const char *key_id, *email;
};

struct oauth2_client {
    const char *url, *id, *secret;
    bool secret_in_body;
    char *const *scopes;
    size_t scope_count;
    Pair *const *parameters;
    size_t parameter_count;
};

/* Borrows client->url. */
struct token_source token_source_oauth2(const struct oauth2_client *client, struct arena *arena);

/* Reads a service account's JSON key file. An error holds none of it. */
bool token_source_google(struct token_source *source, const char *key_file, struct arena *arena,
                         struct error *err);

/* Adds a text that two sources share only if their tokens for `audience` are interchangeable. */
void token_source_describe(const struct token_source *source, const char *audience,
                           struct buffer *out);

/* Fills a zeroed request. Only Google's has an `audience`. `now` is since 1970. */
void token_source_request(const struct token_source *source, const char *audience, micros now,
                          struct request *out);

/* Gives the token, which the caller frees, or NULL. An error holds no text of the server's. */
char *token_source_read(bool wants_id_token, int status, const char *reply, micros *lifetime,
                        struct error *err);

/* "Basic " and base64. */
char *token_source_basic(const char *user, const char *password, struct arena *arena);
