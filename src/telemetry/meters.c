#include "telemetry/meters.h"

#include <pthread.h>
#include <uthash.h>

#include "base/check.h"
#include "base/memory.h"

struct entry {
    uint64_t id;
    struct meter meter;
    UT_hash_handle hh;
};

struct shelf {
    pthread_mutex_t lock;
    struct entry *entries;
};

struct meters {
    int workers;
    struct shelf shelves[];
};

static struct entry *find(const struct shelf *shelf, uint64_t id)
{
    struct entry *entry;
    HASH_FIND(hh, shelf->entries, &id, sizeof id, entry);
    return entry;
}

static void drop(struct shelf *shelf, struct entry *entry)
{
    pthread_mutex_lock(&shelf->lock);
    HASH_DEL(shelf->entries, entry);
    CHECK(shelf->entries != entry);
    pthread_mutex_unlock(&shelf->lock);
    meter_clear(&entry->meter);
    free(entry);
}

struct meters *meters_new(int workers)
{
    struct meters *meters =
        memory_zeroed(1, sizeof *meters + (size_t)workers * sizeof *meters->shelves);
    meters->workers = workers;
    for (int i = 0; i < workers; i++)
        pthread_mutex_init(&meters->shelves[i].lock, NULL);
    return meters;
}

void meters_free(struct meters *meters)
{
    for (int i = 0; meters && i < meters->workers; i++) {
        struct shelf *shelf = &meters->shelves[i];
        while (shelf->entries)
            drop(shelf, shelf->entries);
        pthread_mutex_destroy(&shelf->lock);
    }
    free(meters);
}

struct meter *meters_find(struct meters *meters, int worker, uint64_t id)
{
    struct shelf *shelf = &meters->shelves[worker];
    struct entry *entry = find(shelf, id);
    if (!entry) {
        entry = NEW(struct entry);
        entry->id = id;
        pthread_mutex_lock(&shelf->lock);
        HASH_ADD(hh, shelf->entries, id, sizeof id, entry);
        pthread_mutex_unlock(&shelf->lock);
    }
    return &entry->meter;
}

void meters_prune(struct meters *meters, int worker, bool (*exists)(void *arg, uint64_t id),
                  void *arg)
{
    struct shelf *shelf = &meters->shelves[worker];
    struct entry *entry, *next;
    HASH_ITER(hh, shelf->entries, entry, next) {
        if (entry->id != METERS_GATEWAY && !exists(arg, entry->id))
            drop(shelf, entry);
    }
}

void meters_expose(struct meters *meters, uint64_t id, struct exposition *exposition)
{
    struct meter sum = {0};
    for (int i = 0; i < meters->workers; i++) {
        struct shelf *shelf = &meters->shelves[i];
        pthread_mutex_lock(&shelf->lock);
        const struct entry *entry = find(shelf, id);
        if (entry)
            meter_merge(&sum, &entry->meter);
        pthread_mutex_unlock(&shelf->lock);
    }
    meter_expose(&sum, exposition);
    meter_clear(&sum);
}
