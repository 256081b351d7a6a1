/* client.h - calls to a gateway's REST API, one at a time over one connection. */
#pragma once

#include <json-c/json.h>

#include "cli/client/remote.h"

struct client;

/* Borrows what `remote` points to. */
struct client *client_new(const struct remote *remote);

/* Adds to the timeout of later calls, for those that the gateway holds on purpose. */
void client_allow_wait(struct client *client, micros wait);

/* Calls /v1/NAME and then `suffix`, with a message of the model, or NULL, as the body. The reply is
 * the client's, and lasts until its next call. NULL on failure. */
json_object *client_call(struct client *client, const char *verb, const char *name,
                         const char *suffix, const void *request, struct error *err);

/* After a failure: whether the gateway may have carried the call out all the same. */
bool client_is_in_doubt(const struct client *client);

/* After a failure to reach the gateway: what to try, or NULL. */
const char *client_advice(const struct client *client);

/* Accepts NULL. */
void client_free(struct client *client);
