#include "queue/parsed.h"

#include <pthread.h>
#include <uthash.h>

#include "base/memory.h"
#include "model/filter.h"
#include "model/wire.h"

struct entry {
    struct parsed parsed;
    int holders;
    struct arena arena;
    UT_hash_handle hh;
    char stored[];
};

/* Held for one record at a time, and only when a worker reads or drops it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* by their stored bytes */

static void entry_free(struct entry *entry)
{
    arena_clear(&entry->arena);
    free(entry);
}

static struct entry *add_entry(const void *data, size_t size, struct error *err)
{
    struct entry *entry = memory_zeroed(1, sizeof *entry + size);
    const Record *record = wire_unpack_stored(&record__descriptor, data, size, &entry->arena, err);
    if (record && record->subscription)
        entry->parsed.filter = filter_parse(record->subscription->filter, &entry->arena, err);
    if (!record || (record->subscription && !entry->parsed.filter)) {
        entry_free(entry);
        return NULL;
    }
    entry->parsed.record = record;
    memcpy(entry->stored, data, size);
    HASH_ADD_KEYPTR(hh, entries, entry->stored, size, entry);
    return entry;
}

const struct parsed *parsed_hold(const void *data, size_t size, struct error *err)
{
    pthread_mutex_lock(&lock);
    struct entry *entry;
    HASH_FIND(hh, entries, data, size, entry);
    if (!entry)
        entry = add_entry(data, size, err);
    if (entry)
        entry->holders++;
    pthread_mutex_unlock(&lock);
    return entry ? &entry->parsed : NULL;
}

void parsed_release(const struct parsed *parsed)
{
    struct entry *entry = CONTAINER_OF(parsed, struct entry, parsed);
    pthread_mutex_lock(&lock);
    if (--entry->holders == 0) {
        HASH_DEL(entries, entry);
        entry_free(entry);
    }
    pthread_mutex_unlock(&lock);
}
