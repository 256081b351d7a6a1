/* Any file is refused with its name and no secret, or is a configuration whose resources are valid
 * and which a reload would accept again. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/check.h"
#include "config/config.h"
#include "support/properties.h"

#define SECRET "dGhpcnR5LXR3byBieXRlcyB0aGF0IG5vbmUgc2VlcyE="

static struct arena paths;
static const char *config_path, *secret_path;
static int config_file;

/* The linker sends files_resolve() here, so that no input can name a file of the machine's. */
char *__wrap_files_resolve(UNUSED const char *folder, UNUSED const char *path, struct arena *arena)
{
    return arena_text(arena, secret_path);
}

static void fill(int file, const void *data, size_t size)
{
    CHECK(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
}

static void prepare(void)
{
    int secret_file = memfd_create("secret", 0);
    fill(secret_file, SECRET, strlen(SECRET));
    secret_path = arena_printf(&paths, "/proc/self/fd/%d", secret_file);
    config_file = memfd_create("config", 0);
    config_path = arena_printf(&paths, "/proc/self/fd/%d", config_file);
    CHECK(clearenv() == 0 && setenv("HOME", "/nonexistent", 1) == 0 &&
          setenv("SECRET", SECRET, 1) == 0);
}

static void check_accepted(const struct config *config)
{
    struct arena arena = {0};
    for (size_t i = 0; i < config->topic_count; i++)
        CHECK(property_validates_stably(&config->topics[i]->base, &arena));
    for (size_t i = 0; i < config->subscription_count; i++)
        CHECK(property_validates_stably(&config->subscriptions[i]->base, &arena));
    arena_clear(&arena);

    struct error err;
    struct config *again = config_load(config_path, NULL, &err);
    CHECK(again && config_check_reloadable(config, again, &err));
    config_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!config_path)
        prepare();
    fill(config_file, data, size);

    struct error err;
    struct config *config = config_load(config_path, NULL, &err);
    if (config) {
        check_accepted(config);
    } else {
        CHECK(strncmp(err.message, config_path, strlen(config_path)) == 0);
        CHECK(!strstr(err.message, SECRET) || memmem(data, size, SECRET, strlen(SECRET)));
    }
    config_free(config);
    return 0;
}
