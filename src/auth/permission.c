#include "auth/permission.h"

#include <string.h>

#include "base/macros.h"

enum {
    PUBLISHER = 1,
    SUBSCRIBER = 2,
    VIEWER = 4,
    EDITOR = 8,
    ADMIN = 16,
};

struct named_roles {
    const char *name;
    role_set roles;
};

static const struct named_roles roles[] = {
    {"roles/pubsub.publisher", PUBLISHER}, {"roles/pubsub.subscriber", SUBSCRIBER},
    {"roles/pubsub.viewer", VIEWER},       {"roles/pubsub.editor", EDITOR},
    {"roles/pubsub.admin", ADMIN},
};

#define ROW(name, text, lesser_roles) {"pubsub." text, ADMIN | (lesser_roles)},
static const struct named_roles permissions[] = {{"", 0}, PERMISSIONS(ROW)};

role_set role_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(name, roles[i].name) == 0)
            return roles[i].roles;
    return 0;
}

role_set permission_roles(enum permission permission)
{
    return permissions[permission].roles;
}

const char *permission_name(enum permission permission)
{
    return permissions[permission].name;
}

enum permission permission_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(permissions); i++)
        if (strcmp(name, permissions[i].name) == 0)
            return (enum permission)i;
    return PERMISSION_UNKNOWN;
}
