/* reply.h - reading our scripts' replies: arrays that start with a named outcome. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "queue/packing.h"
#include "redis/client.h"

bool reply_is(const redisReply *reply, const char *outcome);

const redisReply *reply_item(const redisReply *array, size_t index);
int64_t reply_number(const redisReply *array, size_t index);
const char *reply_text(const redisReply *array, size_t index);
struct unpacker reply_packed(const redisReply *array, size_t index);

/* Scripts say -1 for NEVER. */
micros reply_delay(const redisReply *array, size_t index);
