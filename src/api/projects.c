/* projects.c - ListProjects. A project exists only as the start of its resources' names. */
#include "api/access.h"
#include "api/api.h"
#include "api/handlers.h"
#include "model/operations.pb-c.h"

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool may_see(struct call *call, const char *project)
{
    return access_allows(call, call->method->permission,
                         arena_printf(&call->arena, "projects/%s", project));
}

static bool has_role_in(struct call *call, const char *project)
{
    const char *name = arena_printf(&call->arena, "projects/%s", project);
    return may_see(call, project) || access_allows(call, PERMISSION_TOPICS_PUBLISH, name) ||
           access_allows(call, PERMISSION_SUBSCRIPTIONS_CONSUME, name);
}

static void list_projects(struct call *call, UNUSED const struct resource *none)
{
    const struct api *api = call->api;
    struct buffer found = {0};
    for (const struct resource *each = catalog_first(api->queue->catalog); each;
         each = catalog_next(each)) {
        if (!each->record->job) {
            char *project = name_project(each->record->name, &call->arena);
            buffer_add(&found, &project, sizeof project);
        }
    }
    size_t count = found.size / sizeof(char *);
    char **all = (char **)arena_copy(&call->arena, found.data, found.size);
    buffer_clear(&found);
    qsort(all, count, sizeof *all, by_text);

    ListProjectsResponse reply = LIST_PROJECTS_RESPONSE__INIT;
    reply.projects = ARENA_ARRAY(&call->arena, char *, count);
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || strcmp(all[i], all[i - 1]) != 0) && may_see(call, all[i]))
            reply.projects[reply.n_projects++] = all[i];
    if (api->default_project && has_role_in(call, api->default_project))
        reply.default_project = arena_text(&call->arena, api->default_project);
    call_reply(call, &reply);
}

void projects_list(struct call *call)
{
    api_with_catalog(call, list_projects);
}
