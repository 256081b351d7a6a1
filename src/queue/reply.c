#include "queue/reply.h"

#include <string.h>

#include "base/check.h"

const redisReply *reply_item(const redisReply *array, size_t index)
{
    CHECK(array->type == REDIS_REPLY_ARRAY && index < array->elements);
    return array->element[index];
}

int64_t reply_number(const redisReply *array, size_t index)
{
    const redisReply *item = reply_item(array, index);
    CHECK(item->type == REDIS_REPLY_INTEGER);
    return item->integer;
}

const char *reply_text(const redisReply *array, size_t index)
{
    const redisReply *item = reply_item(array, index);
    CHECK(item->type == REDIS_REPLY_STRING);
    return item->str;
}

bool reply_is(const redisReply *reply, const char *outcome)
{
    return strcmp(reply_text(reply, 0), outcome) == 0;
}

struct unpacker reply_packed(const redisReply *array, size_t index)
{
    const char *start = reply_text(array, index);
    return (struct unpacker){start, start + array->element[index]->len};
}

micros reply_delay(const redisReply *array, size_t index)
{
    int64_t delay = reply_number(array, index);
    return delay < 0 ? NEVER : delay;
}
