/* slots.h - a Cluster's hash slots, and what its nodes say about where they are. No I/O. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdbool.h>

#define REDIS_SLOTS 16384

int redis_slot_of(const char *key, size_t size);

/* That a node has some slots. */
struct redis_claim {
    int first, last;
    char host[256]; /* empty for the host that was asked */
    int port;
    bool is_replica;
};

typedef void redis_claim_fn(void *arg, const struct redis_claim *claim);

/* Reads the reply to CLUSTER SLOTS. Nodes that give no usable address are left out. */
void redis_slots_read(const redisReply *reply, redis_claim_fn *visit, void *arg);

/* Returns false unless `error` is a well-formed "MOVED SLOT HOST:PORT". */
bool redis_slots_read_moved(const char *error, struct redis_claim *out);
