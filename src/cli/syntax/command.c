#include "cli/syntax/command.h"

#include <string.h>

bool command_takes(const struct command *command, enum flag flag)
{
    for (const enum flag *own = command->flags; own && *own; own++)
        if (*own == flag)
            return true;
    return flag == FLAG_HELP || flag == FLAG_VERSION || command->groups[flags[flag].group];
}

bool command_lists(const struct command *command, enum flag flag, enum flag_group group)
{
    enum flag_group shown = command->groups[flags[flag].group] ? flags[flag].group : GROUP_NONE;
    return flag != FLAG_HELP && flag != FLAG_VERSION && shown == group &&
           command_takes(command, flag);
}

bool command_is_in(const struct command *command, const char *collection)
{
    size_t size = strlen(collection);
    return strncmp(command->name, collection, size) == 0 && command->name[size] == ' ';
}

bool command_placeholder_kind(const char *text, enum kind *kind)
{
    static const char *const placeholders[] = {
        [KIND_TOPIC] = "TOPIC",
        [KIND_SUBSCRIPTION] = "SUBSCRIPTION",
        [KIND_SNAPSHOT] = "SNAPSHOT",
    };
    for (size_t i = 0; text && i < COUNT_OF(placeholders); i++) {
        if (strncmp(text + (*text == '['), placeholders[i], strlen(placeholders[i])) == 0) {
            *kind = (enum kind)i;
            return true;
        }
    }
    return false;
}
