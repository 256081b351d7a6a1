#include "api/page.h"

#include <openssl/crypto.h>

#include "model/requests.pb-c.h"

#define DEFAULT_SIZE 100
#define GREATEST_SIZE 1000

bool page_check_size(struct call *call, int32_t *size)
{
    if (*size < 0) {
        call_refuse(call, STATUS_INVALID_ARGUMENT, "page_size must not be negative.");
        return false;
    }
    *size = *size == 0 ? DEFAULT_SIZE : MIN(*size, GREATEST_SIZE);
    return true;
}

void page_refuse_token(struct call *call)
{
    call_refuse(call, STATUS_INVALID_ARGUMENT, "page_token is not one that this list returned.");
}

/* Hex, since a name may hold + and %, which clients escape in different ways. */
static char *encode_token(const char *name, struct arena *arena)
{
    size_t size = 2 * strlen(name) + 1;
    char *token = arena_alloc(arena, size);
    OPENSSL_buf2hexstr_ex(token, size, NULL, (const unsigned char *)name, strlen(name), '\0');
    return token;
}

static const char *decode_token(const char *token, enum kind kind, struct arena *arena)
{
    size_t length = strlen(token);
    char *name = arena_zeroed(arena, length / 2 + 1);
    struct error err;
    bool is_hex = length % 2 == 0 && strspn(token, "0123456789ABCDEF") == length;
    if (is_hex && length > 0)
        OPENSSL_hexstr2buf_ex((unsigned char *)name, length / 2, NULL, token, '\0');
    return length == 0 || name_check(name, kind, &err) ? name : NULL;
}

static int by_name(const void *left, const void *right)
{
    const struct resource *const *a = left, *const *b = right;
    return strcmp((*a)->record->name, (*b)->record->name);
}

/* The first `most` resources whose names come after `after`. It has room for twice as many, so a
 * page costs one pass over the catalog and no sort of it. */
struct selection {
    const struct resource **resources;
    size_t count, most;
    const char *after, *last; /* `last` is the greatest name that can be among them, once known */
};

static void keep_first(struct selection *selection)
{
    qsort(selection->resources, selection->count, sizeof *selection->resources, by_name);
    if (selection->count >= selection->most) {
        selection->count = selection->most;
        selection->last = selection->resources[selection->count - 1]->record->name;
    }
}

static void consider(struct selection *selection, const struct resource *resource)
{
    const char *name = resource->record->name;
    if (strcmp(name, selection->after) <= 0 ||
        (selection->last && strcmp(name, selection->last) > 0))
        return;
    selection->resources[selection->count++] = resource;
    if (selection->count == 2 * selection->most)
        keep_first(selection);
}

static void select_in_project(struct selection *selection, const struct catalog *catalog,
                              const char *prefix)
{
    size_t length = strlen(prefix);
    for (const struct resource *each = catalog_first(catalog); each; each = catalog_next(each))
        if (strncmp(each->record->name, prefix, length) == 0)
            consider(selection, each);
}

static void select_in_topic(struct selection *selection, const struct resource *topic,
                            enum kind kind)
{
    for (const struct resource *each = topic->slot->members; each; each = each->next)
        if (kind == KIND_SNAPSHOT ? each->record->snapshot != NULL : resource_subscribes(each))
            consider(selection, each);
}

bool page_select(struct call *call, enum kind kind, const struct resource *topic, struct page *page)
{
    ListRequest *request = (ListRequest *)call->request;
    struct arena *arena = &call->arena;
    if (!page_check_size(call, &request->page_size))
        return false;
    const char *after = decode_token(request->page_token, kind, arena);
    if (!after) {
        page_refuse_token(call);
        return false;
    }

    /* One more than the page holds shows that there is a next. */
    struct selection selection = {.most = (size_t)request->page_size + 1, .after = after};
    selection.resources = ARENA_ARRAY(arena, const struct resource *, 2 * selection.most);
    if (topic)
        select_in_topic(&selection, topic, kind);
    else
        select_in_project(&selection, call->api->queue->catalog,
                          arena_printf(arena, "%s/%s/", request->parent, kind_collection(kind)));
    keep_first(&selection);

    page->resources = selection.resources;
    page->count = MIN(selection.count, (size_t)request->page_size);
    page->next_token = selection.count > page->count
                           ? encode_token(page->resources[page->count - 1]->record->name, arena)
                           : "";
    return true;
}
