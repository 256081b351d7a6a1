#include "config/loader.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "config/files.h"

bool loader_has(const struct loader *loader, const char *key)
{
    return document_has(&loader->document, key);
}

int loader_choose(const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(word, choices[i]) == 0)
            return (int)i;
    return -1;
}

bool loader_path(struct loader *loader, const char *key, const char *path, char **out)
{
    if (!path[0] || path[0] == '~')
        return REFUSE(loader, "%s must be a path; for the home folder write ${HOME}, not ~", key);
    *out = files_resolve(loader->document.folder, path, &loader->config->arena);
    return true;
}

bool loader_readable_path(struct loader *loader, const char *key, const char *path, char **out)
{
    if (!loader_path(loader, key, path, out))
        return false;
    return access(*out, R_OK) == 0 ||
           REFUSE(loader, "%s cannot be read: %s (a relative path starts from this file's folder)",
                  key, strerror(errno));
}
