#include "api/page.h"

#include <openssl/crypto.h>

#include "base/buffer.h"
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

static void find_in_project(const struct catalog *catalog, const char *prefix, const char *after,
                            struct buffer *found)
{
    size_t length = strlen(prefix);
    for (const struct resource *each = catalog_first(catalog); each; each = catalog_next(each))
        if (strncmp(each->record->name, prefix, length) == 0 &&
            strcmp(each->record->name, after) > 0)
            buffer_add(found, &each, sizeof each);
}

static void find_in_topic(const struct resource *topic, enum kind kind, const char *after,
                          struct buffer *found)
{
    for (const struct resource *each = topic->slot->members; each; each = each->next)
        if ((kind == KIND_SNAPSHOT ? each->record->snapshot != NULL : resource_subscribes(each)) &&
            strcmp(each->record->name, after) > 0)
            buffer_add(found, &each, sizeof each);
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

    struct buffer found = {0};
    if (topic)
        find_in_topic(topic, kind, after, &found);
    else
        find_in_project(call->api->queue->catalog,
                        arena_printf(arena, "%s/%s/", request->parent, kind_collection(kind)),
                        after, &found);
    size_t count = found.size / sizeof *page->resources;
    page->resources = (const struct resource **)arena_copy(arena, found.data, found.size);
    buffer_clear(&found);

    qsort(page->resources, count, sizeof *page->resources, by_name);
    page->count = MIN(count, (size_t)request->page_size);
    page->next_token = count > page->count
                           ? encode_token(page->resources[page->count - 1]->record->name, arena)
                           : "";
    return true;
}
