/* rest.h - calls as JSON over HTTP, in the form of Google's REST APIs. */
#pragma once

#include "api/served.h"

/* Starts the call that the exchange asks for, or answers that there is none. */
void rest_open(struct served_pool *pool, const struct method *methods, struct exchange *exchange);

/* Answers with Google's error body. */
void rest_refuse(struct exchange *exchange, const struct error *err);

/* The same, telling the client how to authenticate. */
void rest_challenge(struct exchange *exchange, const struct error *err, const char *challenge);
