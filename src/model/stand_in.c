#include "model/stand_in.h"

#include <string.h>

#include "model/wire.h"

#define NOWHERE "https://reference.invalid/"

void stand_in_put(Subscription *subscription, char *written, struct arena *arena)
{
    if (!subscription->delivery)
        subscription->delivery = wire_new(&delivery__descriptor, arena);
    Delivery *delivery = subscription->delivery;
    char **names = ARENA_ARRAY(arena, char *, delivery->n_credentials + 1);
    for (size_t i = 0; i < delivery->n_credentials; i++)
        names[i] = delivery->credentials[i];
    names[delivery->n_credentials++] = written;
    delivery->credentials = names;
    subscription->push_config->push_endpoint = NOWHERE;
}

char *stand_in_written(const Subscription *subscription)
{
    const Delivery *delivery = subscription->delivery;
    if (!delivery || delivery->n_credentials == 0)
        return NULL;
    char *last = delivery->credentials[delivery->n_credentials - 1];
    return strstr(last, "${") ? last : NULL;
}

void stand_in_replace(Subscription *subscription, char *url)
{
    subscription->push_config->push_endpoint = url;
    subscription->delivery->n_credentials--;
    if (delivery__get_packed_size(subscription->delivery) == 0)
        subscription->delivery = NULL;
}

Subscription *stand_in_copy_as_written(const Subscription *stored, struct arena *arena)
{
    Subscription *copy = wire_copy(stored, arena);
    char *written = stand_in_written(copy);
    if (written)
        stand_in_replace(copy, written);
    return copy;
}
