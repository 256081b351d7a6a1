/* subscriptions.c - the methods that manage subscriptions. */
#include <string.h>

#include "api/emulation.h"
#include "api/handlers.h"
#include "api/page.h"
#include "api/view.h"
#include "auth/borrowing.h"
#include "model/mask.h"
#include "model/requests.pb-c.h"
#include "model/stand_in.h"
#include "model/validate.h"
#include "push/transport/egress.h"
#include "queue/admin.h"
#include "queue/cycles.h"

static bool check_cycles(const struct call *call, struct edit *edit, struct error *err)
{
    if (cycles_check(edit, err))
        return true;
    if (api_has_auth(call->api)) /* the cycle may pass through what the caller may not see */
        error_set(err, err->status, "Dead-letter topics would form a cycle.");
    return false;
}

static const void *put(struct call *call, struct edit *edit, const Record *old,
                       Subscription *subscription, struct error *err)
{
    if (!egress_check_url(call->api->egress, subscription->push_config->push_endpoint, err))
        return NULL;
    if (!borrowing_check(call->api->credentials, call->access.principal,
                         old ? old->subscription : NULL, subscription, err))
        return NULL;
    const Record *record = admin_put_subscription(edit, old, subscription, err);
    if (!record || (subscription->dead_letter_policy && !check_cycles(call, edit, err)))
        return NULL;
    return view_subscription(record, edit->catalog, &call->arena);
}

static const void *plan_create(struct call *call, struct edit *edit, struct error *err)
{
    Subscription *subscription = (Subscription *)call->request;
    if (!subscription->name[0] && name_check(subscription->topic, KIND_TOPIC, err))
        subscription->name = api_invent_name(subscription->topic, KIND_SUBSCRIPTION, &call->arena);
    if (call->api->is_emulator)
        emulation_allow_plaintext(subscription, &call->arena);
    if (!validate_subscription(subscription, &call->arena, err) ||
        !api_check_unused(edit, subscription->name, err))
        return NULL;
    return put(call, edit, NULL, subscription, err);
}

void subscriptions_create(struct call *call)
{
    api_edit(call, plan_create);
}

static void reply_subscription(struct call *call, const struct resource *subscription)
{
    call_reply(call,
               view_subscription(subscription->record, call->api->queue->catalog, &call->arena));
}

void subscriptions_get(struct call *call)
{
    api_with_resource(call, ((NameRequest *)call->request)->name, KIND_SUBSCRIPTION,
                      reply_subscription);
}

/* An update makes a subscription the API's, whose text is literal. Messages would use up their
 * attempts on a URL that has a reference in place of its secret. */
static bool check_reference_replaced(const Subscription *old, const Subscription *subscription,
                                     struct error *err)
{
    const char *written = stand_in_written(old);
    const PushConfig *push = subscription->push_config;
    return !written || !push || strcmp(push->push_endpoint, written) != 0 ||
           error_set(err, STATUS_FAILED_PRECONDITION,
                     "push_config.push_endpoint has a ${reference}, which only the configuration "
                     "file may use. Replace it in this update, or declare the subscription again.");
}

static const void *update(struct call *call, struct edit *edit, const Subscription *changes,
                          const FieldMask *mask, struct error *err)
{
    const struct resource *old =
        api_find_editable(edit, changes ? changes->name : "", KIND_SUBSCRIPTION, err);
    if (!old)
        return NULL;
    Subscription *subscription = stand_in_copy_as_written(old->record->subscription, &edit->arena);
    if (!mask_apply(&subscription->base, &changes->base, mask, &edit->arena, err) ||
        !check_reference_replaced(old->record->subscription, subscription, err))
        return NULL;
    if (call->api->is_emulator)
        emulation_allow_plaintext(subscription, &edit->arena);
    if (!validate_subscription_update(subscription, &edit->arena, err))
        return NULL;
    return put(call, edit, old->record, subscription, err);
}

static const void *plan_update(struct call *call, struct edit *edit, struct error *err)
{
    const UpdateSubscriptionRequest *request = (UpdateSubscriptionRequest *)call->request;
    return update(call, edit, request->subscription, request->update_mask, err);
}

void subscriptions_update(struct call *call)
{
    api_edit(call, plan_update);
}

static const void *plan_push_config(struct call *call, struct edit *edit, struct error *err)
{
    const ModifyPushConfigRequest *request = (ModifyPushConfigRequest *)call->request;
    Subscription changes = SUBSCRIPTION__INIT;
    changes.name = request->subscription;
    changes.push_config = request->push_config;
    FieldMask mask = FIELD_MASK__INIT;
    mask.paths = (char *[]){"push_config"};
    mask.n_paths = 1;
    return update(call, edit, &changes, &mask, err) ? &api_empty : NULL;
}

void subscriptions_modify_push_config(struct call *call)
{
    api_edit(call, plan_push_config);
}

void subscriptions_delete(struct call *call)
{
    api_delete(call, KIND_SUBSCRIPTION);
}

static const void *plan_detach(struct call *call, struct edit *edit, struct error *err)
{
    const struct resource *subscription =
        api_find_editable(edit, ((NameRequest *)call->request)->name, KIND_SUBSCRIPTION, err);
    return subscription && admin_detach(edit, subscription->record, err) ? &api_empty : NULL;
}

void subscriptions_detach(struct call *call)
{
    api_edit(call, plan_detach);
}

/* A pause is no setting, so a subscription that the file declares takes one too. */
static const void *set_paused(struct call *call, struct edit *edit, bool paused, struct error *err)
{
    const struct resource *subscription =
        api_find(edit, ((NameRequest *)call->request)->name, KIND_SUBSCRIPTION, err);
    if (!subscription)
        return NULL;
    edit_change(edit, subscription->record)->paused = paused;
    return &api_empty;
}

static const void *plan_pause(struct call *call, struct edit *edit, struct error *err)
{
    return set_paused(call, edit, true, err);
}

static const void *plan_resume(struct call *call, struct edit *edit, struct error *err)
{
    return set_paused(call, edit, false, err);
}

void subscriptions_pause(struct call *call)
{
    api_edit(call, plan_pause);
}

void subscriptions_resume(struct call *call)
{
    api_edit(call, plan_resume);
}

static void reply_subscriptions(struct call *call, UNUSED const struct resource *none)
{
    struct page page;
    if (!page_select(call, KIND_SUBSCRIPTION, NULL, &page))
        return;
    ListSubscriptionsResponse reply = LIST_SUBSCRIPTIONS_RESPONSE__INIT;
    reply.subscriptions = ARENA_ARRAY(&call->arena, Subscription *, page.count);
    reply.n_subscriptions = page.count;
    for (size_t i = 0; i < page.count; i++)
        reply.subscriptions[i] =
            view_subscription(page.resources[i]->record, call->api->queue->catalog, &call->arena);
    reply.next_page_token = page.next_token;
    call_reply(call, &reply);
}

void subscriptions_list(struct call *call)
{
    api_with_project(call, ((ListRequest *)call->request)->parent, reply_subscriptions);
}
