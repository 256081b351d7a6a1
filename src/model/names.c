#include "model/names.h"

#include <string.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define PROJECTS "projects/"

enum {
    LONGEST_PROJECT = 128,
    SHORTEST_ID = 3,
    LONGEST_ID = 255,
};

const char *kind_collection(enum kind kind)
{
    static const char *const collections[] = {
        [KIND_TOPIC] = "topics",
        [KIND_SUBSCRIPTION] = "subscriptions",
        [KIND_SNAPSHOT] = "snapshots",
    };
    return collections[kind];
}

/* What follows `prefix` in `text`. NULL if it does not start so, or is NULL. */
static const char *after(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text && strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

static bool check_project_id(const char *id, size_t size, struct error *err)
{
    if (size > LONGEST_PROJECT || strspn(id, LETTERS DIGITS) == 0 ||
        strspn(id, LETTERS DIGITS "-_.:") != size)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a project ID must be 1 to %d letters, digits or - _ . : and start with "
                         "a letter or a digit",
                         LONGEST_PROJECT);
    return true;
}

static bool check_id(const char *id, struct error *err)
{
    size_t size = strspn(id, LETTERS DIGITS "-_.~+%");
    if (id[size] || size < SHORTEST_ID || size > LONGEST_ID || strspn(id, LETTERS) == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a resource's ID must be %d to %d letters, digits or - _ . ~ + %% and "
                         "start with a letter",
                         SHORTEST_ID, LONGEST_ID);
    if (after(id, "goog"))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a resource's ID must not start with \"goog\"");
    return true;
}

bool name_check(const char *name, enum kind kind, struct error *err)
{
    const char *project = after(name, PROJECTS);
    const char *slash = project ? strchr(project, '/') : NULL;
    const char *id = after(after(after(slash, "/"), kind_collection(kind)), "/");
    if (!id)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a name must have the form projects/PROJECT/%s/ID", kind_collection(kind));
    return check_project_id(project, (size_t)(slash - project), err) && check_id(id, err);
}

bool name_check_project(const char *name, struct error *err)
{
    const char *project = after(name, PROJECTS);
    if (!project)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a project's name must have the form projects/PROJECT");
    return check_project_id(project, strlen(project), err);
}

const char *name_id(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

char *name_project(const char *name, struct arena *arena)
{
    const char *project = name + strlen(PROJECTS);
    return arena_copy(arena, project, strcspn(project, "/"));
}
