#include "config/declared.h"

#include <string.h>
#include <uthash.h>

#include "base/graph.h"
#include "model/names.h"
#include "model/validate.h"

#define DEAD_LETTER_KEY "dead_letter_policy.dead_letter_topic"

/* A name that the file declares or mentions. */
struct resource {
    int line; /* where it is declared, or 0 */
    UT_hash_handle hh;
};

struct declared {
    const Settings *settings;
    const struct document *document;
    struct resource *resources;
    struct arena *arena, scratch;
    struct error *err;
};

static struct resource *resource_named(struct declared *declared, const char *name)
{
    struct resource *resource;
    HASH_FIND_STR(declared->resources, name, resource);
    if (!resource) {
        resource = ARENA_NEW(&declared->scratch, struct resource);
        HASH_ADD_KEYPTR(hh, declared->resources, name, strlen(name), resource);
    }
    return resource;
}

static bool is_short(const char *name)
{
    return name[0] && !strchr(name, '/');
}

static bool expand_name(struct declared *declared, const char *key, enum kind kind, char **name)
{
    const char *project = declared->settings->project, *collection = kind_collection(kind);
    if (!is_short(*name))
        return true;
    if (!project[0])
        return error_set(declared->err, STATUS_INVALID_ARGUMENT,
                         "%s is a short name: set `project` at the top of the file, or write "
                         "projects/PROJECT/%s/ID",
                         key, collection);
    *name = arena_printf(declared->arena, "projects/%s/%s/%s", project, collection, *name);
    return true;
}

/* A short name must be declared, which catches typos. A full one may be a topic of the API's. */
static bool expand_mention(struct declared *declared, const char *key, char **topic)
{
    if (!is_short(*topic))
        return true;
    if (!expand_name(declared, key, KIND_TOPIC, topic))
        return false;
    return resource_named(declared, *topic)->line > 0 ||
           error_set(declared->err, STATUS_INVALID_ARGUMENT,
                     "%s is not among this file's topics: declare it there, or give the full name "
                     "(projects/PROJECT/topics/ID) of one that exists",
                     key);
}

static bool declare(struct declared *declared, const char *name, enum kind kind, size_t index)
{
    struct resource *resource = resource_named(declared, name);
    if (resource->line > 0)
        return error_set(declared->err, STATUS_INVALID_ARGUMENT,
                         "name is already declared on line %d", resource->line);
    const char *key = arena_printf(&declared->scratch, "%s[%zu]", kind_collection(kind), index);
    resource->line = document_line(declared->document, key);
    return true;
}

static bool complete_topic(struct declared *declared, size_t index)
{
    Topic *topic = declared->settings->topics[index];
    return expand_name(declared, "name", KIND_TOPIC, &topic->name) &&
           validate_topic(topic, declared->err) &&
           declare(declared, topic->name, KIND_TOPIC, index);
}

static bool complete_subscription(struct declared *declared, size_t index)
{
    Subscription *subscription = declared->settings->subscriptions[index];
    DeadLetterPolicy *policy = subscription->dead_letter_policy;
    if (!expand_name(declared, "name", KIND_SUBSCRIPTION, &subscription->name) ||
        !expand_mention(declared, "topic", &subscription->topic) ||
        (policy && !expand_mention(declared, DEAD_LETTER_KEY, &policy->dead_letter_topic)) ||
        !validate_subscription(subscription, declared->arena, declared->err))
        return false;
    return declare(declared, subscription->name, KIND_SUBSCRIPTION, index);
}

static bool check_cycles(const struct declared *declared)
{
    Subscription *const *all = declared->settings->subscriptions;
    struct graph graph = {0};
    for (size_t i = 0; i < declared->settings->n_subscriptions; i++) {
        const DeadLetterPolicy *policy = all[i]->dead_letter_policy;
        if (policy)
            graph_add_edge(&graph, all[i]->topic, strlen(all[i]->topic), policy->dead_letter_topic,
                           strlen(policy->dead_letter_topic), &all[i]);
    }
    Subscription *const *culprit = graph_find_cycle(&graph);
    graph_clear(&graph);
    return !culprit ||
           document_refuse(declared->document, declared->err,
                           "subscriptions[%td]." DEAD_LETTER_KEY " closes a cycle: dead letters "
                           "from there can come back to this subscription's topic",
                           culprit - all);
}

static bool complete_all(struct declared *declared)
{
    const struct document *document = declared->document;
    struct error *err = declared->err;
    for (size_t i = 0; i < declared->settings->n_topics; i++)
        if (!complete_topic(declared, i))
            return document_refuse(document, err, "topics[%zu].%s", i, err->message);
    for (size_t i = 0; i < declared->settings->n_subscriptions; i++)
        if (!complete_subscription(declared, i))
            return document_refuse(document, err, "subscriptions[%zu].%s", i, err->message);
    return check_cycles(declared);
}

bool declared_complete(Settings *settings, const struct document *document, struct arena *arena,
                       struct error *err)
{
    struct declared declared = {
        .settings = settings, .document = document, .arena = arena, .err = err};
    bool valid = complete_all(&declared);
    HASH_CLEAR(hh, declared.resources);
    arena_clear(&declared.scratch);
    return valid;
}
