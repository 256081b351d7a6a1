/* endpoints.c - moves each push endpoint that has a ${reference} out of its subscription, which
 * Redis stores and the API shows, and in among the gateway's own credentials. */
#include "config/loader.h"
#include "config/references.h"
#include "model/stand_in.h"
#include "push/credentials/credentials.h"

static const struct expansion *expansion_of(struct loader *loader, size_t index)
{
    const char *key = arena_printf(&loader->document.arena,
                                   "subscriptions[%zu].push_config.push_endpoint", index);
    const struct node *node = document_find(&loader->document, key);
    return node ? node->expansion : NULL;
}

bool load_endpoints(struct loader *loader)
{
    struct config *config = loader->config;
    struct arena *arena = &config->arena;
    struct credentials *all = config->credentials;
    all->urls = ARENA_ARRAY(arena, struct secret_url, config->subscription_count);
    for (size_t i = 0; i < config->subscription_count; i++) {
        Subscription *subscription = config->subscriptions[i];
        const struct expansion *expansion = expansion_of(loader, i);
        if (!expansion)
            continue;
        char *written = arena_text(arena, expansion->written);
        all->urls[all->url_count++] = (struct secret_url){
            .written = written,
            .expanded = subscription->push_config->push_endpoint,
            .hidden = arena_copy(arena, expansion->values, expansion->values_size),
            .hidden_size = expansion->values_size,
        };
        stand_in_put(subscription, written, arena);
    }
    credentials_sort(all);
    return true;
}
