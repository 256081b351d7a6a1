/* keys.h - the names of Redis keys. They hold IDs only, never a user's text.
 * The scripts derive the rest from these: see docs/storage.md. */
#pragma once

#include <stdint.h>

#define STORAGE_FORMAT 1

#define CATALOG_PREFIX "penstock:{catalog}:"
#define CATALOG_KEY CATALOG_PREFIX "catalog"
#define FLEET_KEY CATALOG_PREFIX "fleet"

#define ID_LENGTH 16

/* Returned by value, so that `id_text(id).text` needs no buffer. */
struct key {
    char text[96];
};

struct key id_text(uint64_t id);

/* Reads ID_LENGTH characters. */
uint64_t id_parse(const char *text);

/* A key in a topic's slot. */
struct key slot_key(uint64_t slot, const char *name);
struct key payload_key(uint64_t slot, uint64_t batch);
struct key subscription_key(uint64_t slot, uint64_t subscription, const char *suffix);
struct key snapshot_key(uint64_t slot, uint64_t snapshot);
struct key job_key(uint64_t job);

/* The topic's ID, from the start of a key that slot_key() made. */
uint64_t key_slot(const char *key);
