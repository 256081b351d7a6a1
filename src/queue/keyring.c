#include "queue/keyring.h"

#include <string.h>

const struct stored_key *keyring_find(const struct keyring *keyring, const char *id)
{
    for (size_t i = 0; keyring && i < keyring->count; i++)
        if (strcmp(keyring->keys[i].id, id) == 0)
            return &keyring->keys[i];
    return NULL;
}
