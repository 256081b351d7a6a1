#include "api/access.h"

#include "api/api.h"
#include "auth/iam.h"

static const struct principal *identify(struct api *api, const struct exchange *exchange,
                                        struct error *err)
{
    return authenticate(&api->authenticator, exchange->headers[HEADER_AUTHORIZATION], clock_wall(),
                        err);
}

void access_audit_stranger(const struct exchange *exchange, const char *path,
                           const struct error *err)
{
    audit_write(&(struct audit_entry){
        .type = AUDIT_NONE,
        .method = "Authenticate",
        .resource = path,
        .address = exchange->address,
        .user_agent = exchange->headers[HEADER_USER_AGENT],
        .error = err,
    });
}

bool access_identify_quietly(struct api *api, struct exchange *exchange, struct error *err)
{
    const struct principal *principal = identify(api, exchange, err);
    if (principal)
        exchange->principal = arena_text(&exchange->arena, principal->name);
    return principal != NULL;
}

bool access_identify(struct api *api, struct exchange *exchange, struct error *err)
{
    if (!api_has_auth(api) || access_identify_quietly(api, exchange, err))
        return true;
    const char *target = exchange->target;
    access_audit_stranger(exchange, arena_copy(&exchange->arena, target, strcspn(target, "?")),
                          err);
    return false;
}

static const char *keep(struct call *call, const char *text)
{
    return text ? arena_text(&call->arena, text) : NULL;
}

void access_open(struct call *call, const struct exchange *exchange)
{
    if (call->method->audit == AUDIT_NONE && !api_has_auth(call->api))
        return;
    call->access.principal = keep(call, exchange->principal);
    call->access.address = keep(call, exchange->address);
    call->access.user_agent = keep(call, exchange->headers[HEADER_USER_AGENT]);
}

bool access_allows(const struct call *call, enum permission permission, const char *name)
{
    const struct api *api = call->api;
    if (!api_has_auth(api))
        return true;
    /* By name, since a reload may have replaced the principals since the call began. */
    const struct principal *principal =
        principals_find(api->authenticator.principals, call->access.principal);
    const struct resource *resource = catalog_find(api->queue->catalog, name, NULL);
    return iam_allows(principal, permission, name, resource ? resource->record->policy : NULL);
}

static bool deny(const struct call *call, size_t index, struct error *err)
{
    const struct need *need = &call->access.needs.list[index];
    const char *description = call->access.needs.described_as[index];
    /* A name in no project is a mistake, and saying so reveals nothing. */
    const char *name = description ? needs_subject(call) : need->resource;
    if (strncmp(name, "projects/", strlen("projects/")) != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "a name must start with projects/PROJECT");
    return error_set(
        err, STATUS_PERMISSION_DENIED,
        "User not authorized to perform this action: %s lacks %s on %s, if that exists.",
        call->access.principal, permission_name(need->permission),
        description ? description : need->resource);
}

bool access_check(struct call *call, struct error *err)
{
    struct needs *needs = &call->access.needs;
    *needs = (struct needs){0};
    call->method->needs(call, needs);
    for (size_t i = 0; i < needs->count; i++) {
        struct need *need = &needs->list[i];
        need->is_granted = access_allows(call, need->permission, need->resource);
        if (!need->is_granted) {
            needs->count = i + 1;
            return deny(call, i, err);
        }
    }
    return true;
}

bool access_check_again(struct call *call, const struct exchange *exchange, struct error *err)
{
    /* Clients reopen a stream only after a retriable error, and bring a new JWT when they do. */
    const struct principal *principal = identify(call->api, exchange, err);
    if (!principal || strcmp(principal->name, call->access.principal) != 0)
        return error_set(err, STATUS_UNAVAILABLE,
                         "The stream's credentials are no longer valid. Open it again.");
    return access_check(call, err);
}

void access_note_request(struct call *call)
{
    if (call->method->audit == AUDIT_ADMIN_WRITE && call->request)
        call->access.request = audit_describe(call->request, &call->arena);
}

void access_audit(const struct call *call, const struct error *err)
{
    const struct method *method = call->method;
    if (method->audit == AUDIT_NONE && (!err || err->status != STATUS_PERMISSION_DENIED))
        return;
    audit_write(&(struct audit_entry){
        .type = method->audit,
        .service = method->service,
        .method = method->name,
        .resource = needs_subject(call),
        .principal = call->access.principal,
        .address = call->access.address,
        .user_agent = call->access.user_agent,
        .needs = call->access.needs.list,
        .need_count = call->access.needs.count,
        .request = call->access.request,
        .error = err,
    });
}
