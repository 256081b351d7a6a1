/* secrets.c - :rotateSecret, the one way to learn a subscription's own webhook secret. */
#include "api/api.h"
#include "api/handlers.h"
#include "auth/borrowing.h"
#include "model/operations.pb-c.h"
#include "model/times.h"
#include "model/wire.h"
#include "queue/admin.h"

#define DEFAULT_OVERLAP DAY
#define LONGEST_OVERLAP (30 * DAY)

static const struct credential *find_master(const struct call *call, const Record *record,
                                            struct error *err)
{
    const struct credentials *all = call->api->credentials;
    const struct credential *master =
        credentials_of_kind(all, record->subscription, CREDENTIAL_WEBHOOK_MASTER);
    if (master)
        return borrowing_check_credential(all, call->access.principal, master->name, err) ? master
                                                                                          : NULL;
    error_set(err, STATUS_FAILED_PRECONDITION,
              "%s has no secret of its own: none of its delivery.credentials is standard_webhooks "
              "with a master_key.",
              record->name);
    return NULL;
}

static const void *reveal(const struct credential *master, const Record *record,
                          struct arena *arena)
{
    struct webhook_secret secret = webhook_derive(master->secrets, record->id, record->secret_salt);
    struct buffer text = {0};
    webhook_write_secret(&secret, &text);
    RotateSecretResponse *reply = wire_new(&rotate_secret_response__descriptor, arena);
    reply->secret = arena_copy(arena, text.data, text.size);
    if (record->n_retiring_secrets > 0)
        reply->previous_expire_time = timestamp_new(record->retiring_secrets[0]->until, arena);
    buffer_clear(&text);
    return reply;
}

/* A secret is no setting, so a subscription that the file declares takes one too. */
static const void *plan_rotation(struct call *call, struct edit *edit, struct error *err)
{
    const RotateSecretRequest *request = (RotateSecretRequest *)call->request;
    micros overlap = request->overlap ? duration_micros(request->overlap) : DEFAULT_OVERLAP;
    if (overlap < 0 || overlap > LONGEST_OVERLAP) {
        error_set(err, STATUS_INVALID_ARGUMENT, "overlap must be from 0s to 30d");
        return NULL;
    }
    const struct resource *old = api_find(edit, request->subscription, KIND_SUBSCRIPTION, err);
    const struct credential *master = old ? find_master(call, old->record, err) : NULL;
    const Record *record = master ? admin_rotate_secret(edit, old->record, overlap, err) : NULL;
    return record ? reveal(master, record, &call->arena) : NULL;
}

void secrets_rotate(struct call *call)
{
    api_edit(call, plan_rotation);
}
