#include "redis/command.h"

#include <string.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    MAX_HEADER = 24, /* a type, a sign or a 20th digit, 19 digits, CR and LF */
    SLACK = 128,     /* so that the options after a large value do not double its buffer */
};

/* Positions in EVALSHA's arguments. */
enum {
    SCRIPT_KEY_COUNT = 2,
    SCRIPT_FIRST_KEY,
};

#define ABSENT_SUFFIX ":absent"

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
    command->is_script = command->may_be_resent = true;
    redis_add_text(command, script->sha1);
    redis_add_number(command, key_count);
    return command;
}

struct redis_command *redis_command_of(const char *name, const char *first, const char *second)
{
    struct redis_command *command = redis_command(name);
    if (first)
        redis_add_text(command, first);
    if (second)
        redis_add_text(command, second);
    return command;
}

struct redis_command *redis_command_then(struct redis_command *command, redis_done_fn *done,
                                         void *arg)
{
    command->done = done;
    command->arg = arg;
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

/* The command's name is at index 0. */
static char *find_argument(const struct redis_command *command, size_t index, size_t *size)
{
    for (char *at = command->bytes.data + MAX_HEADER;; at += *size + 2) {
        *size = strtoul(at + 1, &at, 10);
        at += 2;
        if (index-- == 0)
            return at;
    }
}

const char *redis_command_key(const struct redis_command *command, size_t *size)
{
    size_t index = command->is_script ? SCRIPT_FIRST_KEY : 1;
    *size = 0;
    return index < command->argument_count ? find_argument(command, index, size) : "";
}

void redis_command_add_absent_key(struct redis_command *command)
{
    size_t size, key_size;
    char *key_count = find_argument(command, SCRIPT_KEY_COUNT, &size);
    CHECK(size == 1 && *key_count > '0' && *key_count < '9');
    const char *last_key = find_argument(command, SCRIPT_KEY_COUNT + (*key_count - '0'), &size);
    size_t at = (size_t)(last_key + size + 2 - command->bytes.data);
    ++*key_count;

    const char *key = redis_command_key(command, &key_size);
    char *added = memory_printf("$%zu\r\n%.*s" ABSENT_SUFFIX "\r\n",
                                key_size + strlen(ABSENT_SUFFIX), (int)key_size, key);
    size = strlen(added);
    buffer_reserve(&command->bytes, size);
    char *place = command->bytes.data + at;
    memmove(place + size, place, command->bytes.size - at);
    memcpy(place, added, size);
    command->bytes.size += size;
    command->argument_count++;
    free(added);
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
    if (command->take_back && command->take_back(command, reply))
        return;
    buffer_clear(&command->bytes);
    if (command->done)
        command->done(command->arg, err ? NULL : reply, err);
    free(command);
}

bool redis_reply_is_error(const redisReply *reply, const char *prefix)
{
    return reply && reply->type == REDIS_REPLY_ERROR &&
           strncmp(reply->str, prefix, strlen(prefix)) == 0;
}

void redis_command_fail_all(struct redis_command *commands, const struct error *err)
{
    struct redis_command *command, *next;
    DL_FOREACH_SAFE(commands, command, next)
        redis_command_finish(command, NULL, err);
}
