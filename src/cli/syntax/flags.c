#include "cli/syntax/flags.h"

#include <stddef.h>

#define ROW(id, flag_name, placeholder, ...) \
    [FLAG_##id] = {.name = (flag_name), .value = (placeholder), .help = __VA_ARGS__},
const struct flag_syntax flags[FLAG_COUNT] = {FLAGS(ROW)};

const char *const flag_group_titles[GROUP_COUNT] = {
    [GROUP_NONE] = "Options",
    [GROUP_SUBSCRIPTION] = "Subscription settings",
    [GROUP_CLIENT] = "Client options",
};
