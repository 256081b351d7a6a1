/* Stands in for libFuzzer: gives the target each file of a folder, once. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"
#include "config/files.h"
#include "support/properties.h"

static void replay(const char *path)
{
    struct buffer file = {0};
    struct error err;
    fprintf(stderr, "%s\n", path);
    CHECK(files_read(path, MIB, &file, &err) && file.size > 0);

    /* With no room to spare, so that a read past its end is seen. */
    uint8_t *input = memcpy(memory_resize(NULL, file.size), file.data, file.size);
    LLVMFuzzerTestOneInput(input, file.size);
    free(input);
    buffer_clear(&file);
}

int main(int argc, char **argv)
{
    glob_t found;
    CHECK(argc == 2 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        replay(found.gl_pathv[i]);
    globfree(&found);
    return 0;
}
