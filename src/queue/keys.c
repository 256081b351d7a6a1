#include "queue/keys.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ID "%016" PRIx64
#define SLOT_PREFIX "penstock:{" ID "}:"

struct key id_text(uint64_t id)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, ID, id);
    return key;
}

uint64_t id_parse(const char *text)
{
    char digits[ID_LENGTH + 1] = "";
    memcpy(digits, text, ID_LENGTH);
    return strtoull(digits, NULL, 16);
}

struct key slot_key(uint64_t slot, const char *name)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, SLOT_PREFIX "%s", slot, name);
    return key;
}

struct key payload_key(uint64_t slot, uint64_t batch)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, SLOT_PREFIX "payload:%" PRIu64, slot, batch);
    return key;
}

struct key subscription_key(uint64_t slot, uint64_t subscription, const char *suffix)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, SLOT_PREFIX "sub:" ID "%s", slot, subscription,
                   suffix);
    return key;
}

struct key snapshot_key(uint64_t slot, uint64_t snapshot)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, SLOT_PREFIX "snapshot:" ID, slot, snapshot);
    return key;
}

struct key job_key(uint64_t job)
{
    struct key key;
    (void)snprintf(key.text, sizeof key.text, CATALOG_PREFIX "job:" ID, job);
    return key;
}

uint64_t key_slot(const char *key)
{
    return id_parse(strchr(key, '{') + 1);
}
