#include "redis/machine.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static int64_t read_limit(const char *root, const char *group, const char *name)
{
    char *path = memory_printf("%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return INT64_MAX;
    char text[32];
    int64_t limit = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : INT64_MAX; /* "max" reads as 0 */
}

/* Walks `group` up to the root, which is where a container finds its own limit. */
static int64_t lowest_limit(const char *root, char *group, const char *name)
{
    int64_t lowest = read_limit(root, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        int64_t limit = read_limit(root, group, name);
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

/* `line` is "ID:CONTROLLERS:GROUP", with no controllers for version 2. */
static int64_t limit_of_hierarchy(char *line)
{
    line[strcspn(line, "\n")] = '\0';
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line && !*controllers)
        return lowest_limit("/sys/fs/cgroup", line, "memory.max");
    if (line && strcmp(controllers, "memory") == 0)
        return lowest_limit("/sys/fs/cgroup/memory", line, "memory.limit_in_bytes");
    return INT64_MAX;
}

int64_t machine_memory(void)
{
    int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return memory;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        int64_t limit = limit_of_hierarchy(line);
        memory = MIN(memory, limit);
    }
    fclose(groups);
    return memory;
}
