#include "cli/check.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/terminal/terminal.h"
#include "config/config.h"

int check_command(const struct options *options)
{
    const char *config_path = options->config_path;
    struct error err;
    struct config *config = config_load(config_path, options->emulator, &err);
    if (!config) {
        (void)fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    printf("%s is valid: %zu topic%s, %zu subscription%s, %s Redis\n",
           config_path ? config_path : "The default configuration", config->topic_count,
           terminal_plural(config->topic_count), config->subscription_count,
           terminal_plural(config->subscription_count),
           config->redis_url ? "external" : "embedded");
    config_free(config);
    return EXIT_SUCCESS;
}
