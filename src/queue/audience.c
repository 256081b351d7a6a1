#include "queue/audience.h"

#include <uthash.h>
#include <utlist.h>

#include "base/memory.h"
#include "queue/batching.h"

/* The recipients that require one attribute. Their filters still have the last word, so two
 * attributes with the same digest cost only time. */
struct section {
    uint64_t digest;
    struct recipient *recipients;
    size_t size;
    UT_hash_handle hh;

    /* While a batch is dealt. */
    uint32_t candidates;
    struct section *next_called;
};

static uint64_t digest_of(const Attribute *attribute)
{
    unsigned key, value;
    HASH_VALUE(attribute->key.data, attribute->key.len, key);
    HASH_VALUE(attribute->value.data, attribute->value.len, value);
    return (uint64_t)key << 32 | value;
}

static struct section *find_section(const struct audience *audience, uint64_t digest)
{
    struct section *section;
    HASH_FIND(hh, audience->sections, &digest, sizeof digest, section);
    return section;
}

static size_t crowding(const struct audience *audience, uint64_t digest)
{
    const struct section *section = find_section(audience, digest);
    return section ? section->size : 0;
}

/* The emptiest, as in `type = "paid" AND tenant = "7"` the tenant tells the most. */
static struct section *choose_section(struct audience *audience, const Attribute *required,
                                      size_t count)
{
    uint64_t best = digest_of(&required[0]);
    for (size_t i = 1; i < count; i++)
        if (crowding(audience, digest_of(&required[i])) < crowding(audience, best))
            best = digest_of(&required[i]);

    struct section *section = find_section(audience, best);
    if (!section) {
        section = NEW(struct section);
        section->digest = best;
        HASH_ADD(hh, audience->sections, digest, sizeof section->digest, section);
    }
    return section;
}

void audience_join(struct audience *audience, struct recipient *recipient)
{
    Attribute required[FILTER_MOST_TESTS];
    size_t count = filter_requirements(recipient->filter, required);
    recipient->section = count > 0 ? choose_section(audience, required, count) : NULL;
    if (!recipient->section) {
        DL_APPEND(audience->always_asked, recipient);
        return;
    }
    DL_APPEND(recipient->section->recipients, recipient);
    recipient->section->size++;
}

void audience_leave(struct audience *audience, struct recipient *recipient)
{
    struct section *section = recipient->section;
    if (!section) {
        DL_DELETE(audience->always_asked, recipient);
        return;
    }
    DL_DELETE(section->recipients, recipient);
    if (--section->size == 0) {
        HASH_DELETE(hh, audience->sections, section);
        free(section);
    }
}

/* Returns the sections that the batch's attributes lead to, each with its `candidates` set. */
static struct section *call_sections(const struct audience *audience, const Batch *batch)
{
    struct section *called = NULL;
    for (size_t i = 0; audience->sections && i < batch->n_messages; i++) {
        const PubsubMessage *message = batch->messages[i];
        for (size_t j = 0; j < message->n_attributes; j++) {
            struct section *section = find_section(audience, digest_of(message->attributes[j]));
            if (!section)
                continue;
            if (!section->candidates)
                LL_PREPEND2(called, section, next_called);
            section->candidates |= UINT32_C(1) << i;
        }
    }
    return called;
}

static void ask(const struct recipient *recipients, const Batch *batch, uint32_t candidates,
                audience_share_fn *share, void *arg)
{
    for (const struct recipient *recipient = recipients; recipient; recipient = recipient->next) {
        uint32_t mask = batching_match(batch, candidates, recipient->filter);
        if (mask)
            share(arg, recipient->subscription, mask);
    }
}

void audience_deal(const struct audience *audience, const Batch *batch, audience_share_fn *share,
                   void *arg)
{
    ask(audience->always_asked, batch, BATCH_ALL, share, arg);
    for (struct section *each = call_sections(audience, batch); each; each = each->next_called) {
        ask(each->recipients, batch, each->candidates, share, arg);
        each->candidates = 0;
    }
}
