/* access.h - the one check between a request and its handler, and the call's audit entry.
 *
 * A caller is known before its body is read, and judged once the request names its resources. A
 * denial reads the same whether or not they exist. */
#pragma once

#include "api/call.h"
#include "api/exchange.h"

/* Sets exchange->principal, or refuses a stranger. With no authentication, all may pass. */
bool access_identify(struct api *api, struct exchange *exchange, struct error *err);

/* The two halves of that, for a gateway with authentication and a door with more ways in. */
bool access_identify_quietly(struct api *api, struct exchange *exchange, struct error *err);
void access_audit_stranger(const struct exchange *exchange, const char *path,
                           const struct error *err);

/* Copies what the call must know of its caller. */
void access_open(struct call *call, const struct exchange *exchange);

/* Judges the request by this worker's copy of the catalog. */
bool access_check(struct call *call, struct error *err);

/* The same for a call that is still open, whose credentials may since have lapsed. */
bool access_check_again(struct call *call, const struct exchange *exchange, struct error *err);

/* Whether the caller has the permission on `name`, which need not exist. */
bool access_allows(const struct call *call, enum permission permission, const char *name);

/* Notes the request as it is before its handler changes it. */
void access_note_request(struct call *call);

/* Writes the call's audit entry, if it has one. */
void access_audit(const struct call *call, const struct error *err);
