#include "redis/command.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"

enum {
    MAX_HEADER = 24, /* a type, a sign or a 20th digit, 19 digits, CR and LF */
    SLACK = 128,     /* so that the options after a large value do not double its buffer */
};

/* Writes digits that end just before `end`, and returns their start. */
static char *prepend_decimal(char *end, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

static char *prepend_header(char *end, char type, size_t count)
{
    *--end = '\n';
    *--end = '\r';
    char *start = prepend_decimal(end, count);
    *--start = type;
    return start;
}

struct redis_command *redis_command(const char *name)
{
    struct redis_command *command = NEW(struct redis_command);
    buffer_reserve(&command->bytes, MAX_HEADER);
    command->bytes.size = MAX_HEADER;
    redis_add_text(command, name);
    return command;
}

struct redis_command *redis_script_command(const struct redis_script *script, int key_count)
{
    struct redis_command *command = redis_command("EVALSHA");
    command->is_script = true;
    redis_add_text(command, script->sha1);
    redis_add_number(command, key_count);
    return command;
}

void *redis_add_room(struct redis_command *command, size_t size)
{
    char text[MAX_HEADER];
    const char *header = prepend_header(text + sizeof text, '$', size);
    size_t header_size = (size_t)(text + sizeof text - header);

    char *room = buffer_reserve(&command->bytes, header_size + size + SLACK);
    room = mempcpy(room, header, header_size);
    room[size] = '\r';
    room[size + 1] = '\n';
    command->bytes.size += header_size + size + 2;
    command->argument_count++;
    return room;
}

void redis_add(struct redis_command *command, const void *data, size_t size)
{
    void *room = redis_add_room(command, size);
    if (size > 0)
        memcpy(room, data, size);
}

void redis_add_text(struct redis_command *command, const char *text)
{
    redis_add(command, text, strlen(text));
}

void redis_add_number(struct redis_command *command, int64_t number)
{
    char text[MAX_HEADER];
    char *end = text + sizeof text;
    char *start = prepend_decimal(end, number < 0 ? -(uint64_t)number : (uint64_t)number);
    if (number < 0)
        *--start = '-';
    redis_add(command, start, (size_t)(end - start));
}

void redis_command_seal(struct redis_command *command)
{
    char *data = command->bytes.data;
    const char *header = prepend_header(data + MAX_HEADER, '*', command->argument_count);
    command->start = (size_t)(header - data);
}

void redis_command_finish(struct redis_command *command, const redisReply *reply,
                          const struct error *err)
{
    buffer_clear(&command->bytes);
    if (command->done)
        command->done(command->arg, reply, err);
    free(command);
}

void redis_command_fail_all(struct redis_command *commands, const struct error *err)
{
    struct redis_command *command, *next;
    DL_FOREACH_SAFE(commands, command, next)
        redis_command_finish(command, NULL, err);
}
