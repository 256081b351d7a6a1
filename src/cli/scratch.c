#include "cli/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define MOST_OPEN_FOLDERS 8

char *scratch_new(struct error *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/')
        parent = P_tmpdir;
    char *path = memory_printf("%s/penstock-emulator-XXXXXX", parent);
    if (mkdtemp(path))
        return path;
    error_set(err, STATUS_FAILED_PRECONDITION, "cannot make a folder in %s: %s", parent,
              strerror(errno));
    free(path);
    return NULL;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    return remove(path);
}

void scratch_free(char *path)
{
    if (path)
        (void)nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(path);
}
