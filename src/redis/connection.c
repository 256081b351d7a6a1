#include "redis/connection.h"

#include <string.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "redis/dial.h"
#include "redis/stream.h"

#define READ_SIZE (128 * KIB)
#define READS_PER_TURN 8
#define COMMANDS_PER_WRITE 256

/* hiredis moves all that it has not parsed after every reply, so it is fed a little at a time. */
#define FEED_SIZE (16 * KIB)

/* A reader that has grown past this is replaced once it is empty. */
#define KEPT_READER_SIZE (256 * KIB)

/* Silence is counted in ticks, not read off a clock, so that a pause of our own process is not
 * taken for the server's. */
#define TICK SECOND
#define TICKS_UNTIL_PING 2
#define TICKS_UNTIL_STALLED 6

struct redis_connection {
    struct event_base *base;
    const struct redis_target *target;
    struct redis_connection_handler handler;
    struct redis_dial *dial;     /* until connected */
    struct redis_stream *stream; /* from then on */
    struct error failure;        /* OK until it fails */

    struct redis_command *commands;  /* unanswered, oldest first */
    struct redis_command *unwritten; /* the first of them with bytes left to write */
    size_t written;                  /* of that command */
    struct timer *end_of_turn;

    redisReader *reader;
    bool reader_is_large;

    struct timer *tick;
    int silent_ticks;
    int64_t delivered; /* at the last tick */
};

static bool has_failed(const struct redis_connection *connection)
{
    return connection->failure.status != STATUS_OK;
}

void redis_connection_abort(struct redis_connection *connection, const struct error *err)
{
    if (!has_failed(connection))
        connection->failure = *err;
    timer_soon(connection->end_of_turn);
}

static void abort_because(struct redis_connection *connection, const char *reason)
{
    struct error err;
    error_set(&err, STATUS_UNAVAILABLE, "%s", reason);
    redis_connection_abort(connection, &err);
}

static void advance(struct redis_connection *connection, size_t size)
{
    connection->written += size;
    for (struct redis_command *command; (command = connection->unwritten);) {
        size_t command_size = command->bytes.size - command->start;
        if (connection->written < command_size)
            return;
        connection->written -= command_size;
        connection->unwritten = command->next;
        command->stream_end = redis_stream_written(connection->stream);
        if (!command->may_be_resent)
            buffer_clear(&command->bytes);
    }
}

static void write_commands(struct redis_connection *connection)
{
    while (connection->unwritten) {
        struct iovec parts[COMMANDS_PER_WRITE];
        size_t count = 0, skipped = connection->written;
        for (const struct redis_command *command = connection->unwritten;
             command && count < COUNT_OF(parts); command = command->next) {
            size_t from = command->start + skipped;
            parts[count++] = (struct iovec){command->bytes.data + from, command->bytes.size - from};
            skipped = 0;
        }
        ssize_t size = redis_stream_write(connection->stream, parts, count, &connection->failure);
        if (size <= 0)
            return;
        advance(connection, (size_t)size);
    }
}

static void on_end_of_turn(void *arg)
{
    struct redis_connection *connection = arg;
    if (connection->stream && !has_failed(connection))
        write_commands(connection);
    if (has_failed(connection)) {
        struct error failure = connection->failure;
        connection->handler.failed(connection->handler.arg, &failure);
    }
}

static bool is_message(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == 3 &&
           reply->element[0]->type == REDIS_REPLY_STRING &&
           reply->element[2]->type == REDIS_REPLY_STRING &&
           strcmp(reply->element[0]->str, "message") == 0;
}

/* Takes `reply`. */
static void dispatch(struct redis_connection *connection, redisReply *reply)
{
    const struct redis_connection_handler *handler = &connection->handler;
    struct redis_command *command = connection->commands;
    if (handler->message && is_message(reply)) {
        handler->message(handler->arg, reply->element[2]->str, reply->element[2]->len);
    } else if (command && command != connection->unwritten) {
        DL_DELETE(connection->commands, command);
        handler->reply(handler->arg, command, reply);
        return;
    } else {
        abort_because(connection,
                      reply->type == REDIS_REPLY_ERROR ? reply->str : "it replied to no command");
    }
    freeReplyObject(reply);
}

static bool parse(struct redis_connection *connection, const char *data, size_t size)
{
    redisReader *reader = connection->reader;
    CHECK(redisReaderFeed(reader, data, size) == REDIS_OK);
    connection->reader_is_large |= reader->len > KEPT_READER_SIZE;
    for (void *reply; redisReaderGetReply(reader, &reply) == REDIS_OK;) {
        if (!reply)
            return true;
        dispatch(connection, reply);
    }
    abort_because(connection, "its answer is not in Redis's protocol");
    return false;
}

static void renew_reader(struct redis_connection *connection)
{
    if (connection->reader)
        redisReaderFree(connection->reader);
    connection->reader = redisReaderCreate();
    CHECK(connection->reader);
    connection->reader->maxbuf = 0; /* its own shrinking waits for the next reply */
    connection->reader_is_large = false;
}

/* Returns whether more may be waiting. */
static bool read_replies(struct redis_connection *connection)
{
    char data[READ_SIZE];
    struct error err;
    ssize_t result = redis_stream_read(connection->stream, data, sizeof data, &err);
    if (result < 0)
        redis_connection_abort(connection, &err);
    if (result <= 0)
        return false;
    connection->silent_ticks = 0;
    size_t size = (size_t)result;
    for (size_t at = 0; at < size; at += FEED_SIZE)
        if (!parse(connection, data + at, MIN(FEED_SIZE, size - at)))
            return false;
    return size == sizeof data;
}

static void on_ready(void *arg)
{
    struct redis_connection *connection = arg;
    for (int i = 0; i < READS_PER_TURN; i++)
        if (has_failed(connection) || !read_replies(connection))
            break;
    const redisReader *reader = connection->reader;
    if (connection->reader_is_large && reader->pos == reader->len && reader->ridx < 0)
        renew_reader(connection);
    if (connection->unwritten)
        timer_soon(connection->end_of_turn);
}

/* Only the oldest command counts: the kernel of a frozen server goes on taking later ones. */
static bool upload_is_progressing(struct redis_connection *connection)
{
    int64_t before = connection->delivered;
    connection->delivered = redis_stream_delivered(connection->stream);
    return connection->commands && connection->delivered > before &&
           connection->delivered < connection->commands->stream_end;
}

static void on_tick(void *arg)
{
    struct redis_connection *connection = arg;
    timer_set(connection->tick, TICK);
    connection->silent_ticks = upload_is_progressing(connection) ? 0 : connection->silent_ticks + 1;
    if (connection->silent_ticks >= TICKS_UNTIL_STALLED)
        abort_because(connection, "no answer for 5 seconds");
    else if (connection->silent_ticks >= TICKS_UNTIL_PING && !connection->commands)
        redis_connection_send(connection, redis_command("PING"));
}

static void on_dialled(void *arg, int fd, const struct error *err)
{
    struct redis_connection *connection = arg;
    connection->dial = NULL;
    if (err) {
        redis_connection_abort(connection, err);
        return;
    }
    connection->stream =
        redis_stream_new(connection->base, connection->target, fd, on_ready, connection);
    timer_set(connection->tick, TICK);
    timer_soon(connection->end_of_turn);
}

struct redis_connection *redis_connection_open(struct event_base *base,
                                               const struct redis_target *target,
                                               const struct redis_connection_handler *handler)
{
    struct redis_connection *connection = NEW(struct redis_connection);
    *connection = (struct redis_connection){
        .base = base,
        .target = target,
        .handler = *handler,
        .dial = redis_dial_start(base, &target->url, on_dialled, connection),
        .end_of_turn = timer_new(base, on_end_of_turn, connection),
        .tick = timer_new(base, on_tick, connection),
    };
    renew_reader(connection);
    return connection;
}

void redis_connection_send(struct redis_connection *connection, struct redis_command *command)
{
    redis_command_seal(command);
    command->stream_end = INT64_MAX;
    DL_APPEND(connection->commands, command);
    if (!connection->unwritten) {
        connection->unwritten = command;
        timer_soon(connection->end_of_turn);
    }
}

bool redis_connection_is_idle(const struct redis_connection *connection)
{
    return !connection->commands;
}

struct redis_command *redis_connection_close(struct redis_connection *connection)
{
    if (!connection)
        return NULL;
    struct redis_command *unanswered = connection->commands;
    redis_dial_cancel(connection->dial);
    redis_stream_free(connection->stream);
    timer_free(connection->end_of_turn);
    timer_free(connection->tick);
    redisReaderFree(connection->reader);
    free(connection);
    return unanswered;
}
