#include "api/acks.h"

#include "api/ack_id.h"
#include "api/api.h"
#include "api/handlers.h"
#include "model/requests.pb-c.h"

#define MOST_ACK_IDS (524288 / (ACK_ID_LENGTH + 2))

static bool add_step(struct settlement *settlement, const char *ack_id, enum settle_action action,
                     micros delay, struct error *err)
{
    struct claim claim;
    if (!ack_id_parse(ack_id, &claim))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "An ack ID is not one that Penstock gave out.");
    settlement_add(settlement, action, claim, delay, action == SETTLE_FAIL ? "nacked" : NULL);
    return true;
}

bool acks_add(struct settlement *settlement, const char *ack_id, struct error *err)
{
    return add_step(settlement, ack_id, SETTLE_ACK, 0, err);
}

bool acks_add_deadline(struct settlement *settlement, const char *ack_id, int32_t seconds,
                       struct error *err)
{
    if (seconds < 0 || seconds > LONGEST_ACK_DEADLINE)
        return error_set(err, STATUS_INVALID_ARGUMENT, "An ack deadline must be 0 to %d seconds.",
                         LONGEST_ACK_DEADLINE);
    return add_step(settlement, ack_id, seconds == 0 ? SETTLE_FAIL : SETTLE_EXTEND,
                    seconds * SECOND, err);
}

/* With `seconds`, modifies their deadline; otherwise acks them. */
static void settle_ids(struct call *call, const struct resource *subscription, char **ids,
                       size_t count, const int32_t *seconds)
{
    struct settlement settlement = {0};
    struct error err;
    bool ok =
        (count > 0 && count <= MOST_ACK_IDS) ||
        error_set(&err, STATUS_INVALID_ARGUMENT, "ack_ids must hold 1 to %d IDs.", MOST_ACK_IDS);
    for (size_t i = 0; ok && i < count; i++)
        ok = seconds ? acks_add_deadline(&settlement, ids[i], *seconds, &err)
                     : acks_add(&settlement, ids[i], &err);
    if (ok)
        settlement_send(call->api->queue, subscription->record->id, &settlement, api_reply_empty,
                        call);
    else
        call_fail(call, &err);
    settlement_clear(&settlement);
}

static void acknowledge(struct call *call, const struct resource *subscription)
{
    const AcknowledgeRequest *request = (AcknowledgeRequest *)call->request;
    settle_ids(call, subscription, request->ack_ids, request->n_ack_ids, NULL);
}

void acks_acknowledge(struct call *call)
{
    const AcknowledgeRequest *request = (AcknowledgeRequest *)call->request;
    api_with_known_resource(call, request->subscription, KIND_SUBSCRIPTION, acknowledge);
}

static void modify_deadline(struct call *call, const struct resource *subscription)
{
    const ModifyAckDeadlineRequest *request = (ModifyAckDeadlineRequest *)call->request;
    settle_ids(call, subscription, request->ack_ids, request->n_ack_ids,
               &request->ack_deadline_seconds);
}

void acks_modify_deadline(struct call *call)
{
    const ModifyAckDeadlineRequest *request = (ModifyAckDeadlineRequest *)call->request;
    api_with_known_resource(call, request->subscription, KIND_SUBSCRIPTION, modify_deadline);
}
