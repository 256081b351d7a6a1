#include "redis/slots.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    CRC16_POLYNOMIAL = 0x1021
};

int redis_slot_of(const char *key, size_t size)
{
    const char *open = memchr(key, '{', size);
    const char *close = open ? memchr(open, '}', (size_t)(key + size - open)) : NULL;
    if (close && close > open + 1) {
        key = open + 1;
        size = (size_t)(close - key);
    }
    uint16_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum ^= (uint16_t)((uint8_t)key[i] << 8);
        for (int bit = 0; bit < 8; bit++)
            sum = (uint16_t)(sum << 1 ^ (sum >> 15) * CRC16_POLYNOMIAL);
    }
    return sum % REDIS_SLOTS;
}

static bool set_slots(struct redis_claim *claim, long long first, long long last)
{
    claim->first = (int)first;
    claim->last = (int)last;
    return first >= 0 && first <= last && last < REDIS_SLOTS;
}

/* A node that is told to give its host name, and has none, gives "?". */
static bool set_address(struct redis_claim *claim, const char *host, size_t size, long long port)
{
    if (size >= sizeof claim->host || port <= 0 || port > UINT16_MAX)
        return false;
    memcpy(claim->host, host, size);
    claim->host[size] = '\0';
    claim->port = (int)port;
    return strcmp(claim->host, "?") != 0;
}

/* A range is its first and last slot, its primary, and then its replicas. */
static void read_range(const redisReply *range, redis_claim_fn *visit, void *arg)
{
    struct redis_claim claim;
    if (range->elements < 2 ||
        !set_slots(&claim, range->element[0]->integer, range->element[1]->integer))
        return;
    for (size_t i = 2; i < range->elements; i++) {
        const redisReply *node = range->element[i];
        if (node->elements < 2)
            continue;
        const redisReply *host = node->element[0];
        claim.is_replica = i > 2;
        if (set_address(&claim, host->str ? host->str : "", host->len, node->element[1]->integer))
            visit(arg, &claim);
    }
}

void redis_slots_read(const redisReply *reply, redis_claim_fn *visit, void *arg)
{
    for (size_t i = 0; i < reply->elements; i++)
        read_range(reply->element[i], visit, arg);
}

bool redis_slots_read_moved(const char *error, struct redis_claim *out)
{
    static const char prefix[] = "MOVED ";
    if (strncmp(error, prefix, strlen(prefix)) != 0)
        return false;
    char *space;
    long slot = strtol(error + strlen(prefix), &space, 10);
    const char *colon = strrchr(space, ':');
    out->is_replica = false;
    return *space == ' ' && colon && set_slots(out, slot, slot) &&
           set_address(out, space + 1, (size_t)(colon - space - 1), strtol(colon + 1, NULL, 10));
}
