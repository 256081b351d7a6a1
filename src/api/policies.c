/* policies.c - IAM's methods. A policy is no setting, so a declared resource takes one too. */

#include "api/access.h"
#include "api/api.h"
#include "api/handlers.h"
#include "auth/iam.h"
#include "base/random.h"
#include "model/wire.h"

#define MOST_TESTED_PERMISSIONS 100

/* Of a policy that was never set: "ACAB" in JSON, as with Pub/Sub. */
static uint8_t first_etag[] = {0x00, 0x20, 0x01};

static Policy policy_of(const Record *record)
{
    if (record->policy)
        return *record->policy;
    Policy empty = POLICY__INIT;
    empty.etag = (ProtobufCBinaryData){sizeof first_etag, first_etag};
    return empty;
}

static void reply_policy(struct call *call, const struct resource *resource)
{
    Policy policy = policy_of(resource->record);
    call_reply(call, &policy);
}

void policies_get(struct call *call)
{
    const char *name = ((GetIamPolicyRequest *)call->request)->resource;
    api_with_resource(call, name, api_kind_of(name), reply_policy);
}

static bool check_request(const struct call *call, struct error *err)
{
    const SetIamPolicyRequest *request = (SetIamPolicyRequest *)call->request;
    const FieldMask *mask = request->update_mask;
    bool replaces_bindings = !mask || mask->n_paths == 0;
    for (size_t i = 0; mask && i < mask->n_paths; i++) {
        if (strcmp(mask->paths[i], "bindings") == 0)
            replaces_bindings = true;
        else if (strcmp(mask->paths[i], "etag") != 0 && strcmp(mask->paths[i], "version") != 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "update_mask may name only bindings, etag and version");
    }
    if (!replaces_bindings)
        return error_set(err, STATUS_INVALID_ARGUMENT, "update_mask must name bindings");
    if (!request->policy)
        return error_set(err, STATUS_INVALID_ARGUMENT, "policy is required");
    return iam_check_policy(request->policy, api_has_auth(call->api), err);
}

static bool check_etag(ProtobufCBinaryData given, const Record *record, struct error *err)
{
    ProtobufCBinaryData current = policy_of(record).etag;
    return given.len == 0 ||
           (given.len == current.len && memcmp(given.data, current.data, given.len) == 0) ||
           error_set(err, STATUS_ABORTED,
                     "The policy has changed since it was read. Read it and try again.");
}

static const void *plan_set(struct call *call, struct edit *edit, struct error *err)
{
    const SetIamPolicyRequest *request = (SetIamPolicyRequest *)call->request;
    const struct resource *resource =
        api_find(edit, request->resource, api_kind_of(request->resource), err);
    if (!resource || !check_request(call, err) ||
        !check_etag(request->policy->etag, resource->record, err))
        return NULL;
    Policy *policy = wire_copy(request->policy, &call->arena);
    policy->version = 1;
    uint64_t etag = random_id();
    policy->etag =
        (ProtobufCBinaryData){sizeof etag, (uint8_t *)arena_copy(&call->arena, &etag, sizeof etag)};
    edit_change(edit, resource->record)->policy = policy;
    return policy;
}

void policies_set(struct call *call)
{
    api_edit(call, plan_set);
}

static void reply_permissions(struct call *call, UNUSED const struct resource *none)
{
    const TestIamPermissionsRequest *request = (TestIamPermissionsRequest *)call->request;
    TestIamPermissionsResponse reply = TEST_IAM_PERMISSIONS_RESPONSE__INIT;
    reply.permissions = ARENA_ARRAY(&call->arena, char *, request->n_permissions);
    bool exists = catalog_find(call->api->queue->catalog, request->resource, NULL);
    for (size_t i = 0; exists && i < request->n_permissions; i++) {
        enum permission permission = permission_find(request->permissions[i]);
        if (permission != PERMISSION_UNKNOWN && access_allows(call, permission, request->resource))
            reply.permissions[reply.n_permissions++] = request->permissions[i];
    }
    call_reply(call, &reply);
}

void policies_test(struct call *call)
{
    const TestIamPermissionsRequest *request = (TestIamPermissionsRequest *)call->request;
    struct error err;
    if (!name_check(request->resource, api_kind_of(request->resource), &err))
        call_fail(call, &err);
    else if (request->n_permissions > MOST_TESTED_PERMISSIONS)
        call_refuse(call, STATUS_INVALID_ARGUMENT, "permissions: at most %d are allowed.",
                    MOST_TESTED_PERMISSIONS);
    else
        api_with_catalog(call, reply_permissions);
}
