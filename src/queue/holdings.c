#include "queue/holdings.h"

#include "base/memory.h"
#include "queue/script.h"

#define SLICE 512

struct entry {
    struct claim claim;
    size_t bytes;
};

struct check {
    struct queue *queue;
    uint64_t subscription;
    struct holdings *holdings;
    size_t from, to, end;
    queue_done_fn *done;
    void *arg;
};

static struct entry *entries_of(const struct holdings *holdings)
{
    return (struct entry *)holdings->entries.data;
}

static size_t entry_count(const struct holdings *holdings)
{
    return holdings->entries.size / sizeof(struct entry);
}

void holdings_add(struct holdings *holdings, struct claim claim, size_t bytes)
{
    size_t count = entry_count(holdings);
    struct entry *last = count > 0 ? &entries_of(holdings)[count - 1] : NULL;
    if (last && last->claim.batch == claim.batch && last->claim.token == claim.token) {
        last->claim.mask |= claim.mask;
        last->bytes += bytes;
    } else {
        buffer_add(&holdings->entries, &(struct entry){claim, bytes}, sizeof(struct entry));
    }
    holdings->messages++;
    holdings->bytes += bytes;
}

void holdings_clear(struct holdings *holdings)
{
    buffer_clear(&holdings->entries);
    *holdings = (struct holdings){0};
}

static void narrow(struct holdings *holdings, struct entry *entry, uint32_t mask)
{
    size_t before = (size_t)__builtin_popcount(entry->claim.mask);
    size_t after = (size_t)__builtin_popcount(mask);
    size_t bytes = before > 0 ? entry->bytes * after / before : 0;
    holdings->messages -= before - after;
    holdings->bytes -= entry->bytes - bytes;
    entry->claim.mask = mask;
    entry->bytes = bytes;
}

static void drop_empty(struct holdings *holdings)
{
    struct entry *entries = entries_of(holdings);
    size_t kept = 0;
    for (size_t i = 0; i < entry_count(holdings); i++)
        if (entries[i].claim.mask)
            entries[kept++] = entries[i];
    holdings->entries.size = kept * sizeof *entries;
}

static struct redis_command *build(void *arg, struct error *err)
{
    struct check *check = arg;
    const struct resource *subscription =
        catalog_attached(check->queue->catalog, check->subscription, err);
    if (!subscription)
        return NULL;
    struct buffer packed = {0};
    check->to = MIN(check->end, check->from + SLICE);
    for (size_t i = check->from; i < check->to; i++) {
        const struct claim *claim = &entries_of(check->holdings)[i].claim;
        pack_decimal(&packed, claim->batch);
        pack_word(&packed, claim->mask);
        pack_number(&packed, (int64_t)claim->token);
    }
    struct redis_command *command =
        script_on_subscription(check->queue, &script_watch, subscription);
    script_add_packed(command, &packed);
    return command;
}

static void on_checked(void *arg, const redisReply *reply, const struct error *err)
{
    struct check *check = arg;
    if (!err)
        for (struct unpacker masks = reply_packed(reply, 1); check->from < check->to; check->from++)
            narrow(check->holdings, &entries_of(check->holdings)[check->from], unpack_word(&masks));
    if (!err && check->from < check->end) {
        script_run(check->queue, REDIS_LANE_WORK, build, on_checked, check);
        return;
    }
    drop_empty(check->holdings);
    check->done(check->arg, err);
    free(check);
}

void holdings_check(struct queue *queue, uint64_t subscription, struct holdings *holdings,
                    queue_done_fn *done, void *arg)
{
    struct check *check = NEW(struct check);
    *check = (struct check){queue, subscription, holdings, 0, 0, entry_count(holdings), done, arg};
    script_run(queue, REDIS_LANE_WORK, build, on_checked, check);
}
