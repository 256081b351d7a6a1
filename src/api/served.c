#include "api/served.h"

#include <utlist.h>

#include "base/check.h"
#include "base/timer.h"

void served_open(struct served *served, const struct codec *codec, struct served_pool *pool,
                 struct exchange *exchange, const struct method *method)
{
    served->call = (struct call){
        .method = method,
        .asked = method->name,
        .api = pool->api,
        .deadline = NEVER,
    };
    served->codec = codec;
    served->exchange = exchange;
    served->pool = pool;
    exchange->served = served;
    DL_APPEND(pool->calls, served);
    served_charge(served, 0);
}

static void leave_exchange(struct served *served)
{
    served->exchange->served = NULL;
    served->exchange = NULL;
    timer_free(served->deadline_timer);
    served->deadline_timer = NULL;
}

static void free_if_unused(struct served *served)
{
    if (served->exchange || served->handled || served->receiving)
        return;
    if (served->pool) {
        served->pool->buffered -= served->charge;
        DL_DELETE(served->pool->calls, served);
    }
    arena_clear(&served->call.arena);
    served->codec->release(served);
}

static void on_deadline(void *arg)
{
    served_break(arg, &(struct error){STATUS_DEADLINE_EXCEEDED, "The call's deadline has passed."});
}

void served_set_timeout(struct served *served, micros timeout)
{
    served->call.deadline = clock_now() + timeout;
    served->deadline_timer = timer_new(served->pool->base, on_deadline, served);
    timer_set(served->deadline_timer, timeout);
}

void served_charge(struct served *served, size_t buffered)
{
    served->pool->buffered -= served->charge;
    served->charge =
        sizeof *served + served->exchange->head_size + served->call.arena.allocated + buffered;
    served->pool->buffered += served->charge;
}

bool served_pool_admit(const struct served_pool *pool, size_t size, struct error *err)
{
    return pool->buffered + size <= SERVED_MAX_BUFFERED ||
           error_set(err, STATUS_UNAVAILABLE,
                     "The server holds too many unfinished requests (limit: %zu bytes). Try again.",
                     SERVED_MAX_BUFFERED);
}

void served_receive(struct served *served, const char *data, size_t size)
{
    struct error err;
    if (!served_pool_admit(served->pool, size, &err)) {
        served_break(served, &err);
        return;
    }
    served->receiving = true;
    served->codec->receive(served, data, size);
    served->receiving = false;
    free_if_unused(served);
}

void served_start(struct served *served)
{
    if (served->deadline_timer && clock_now() >= served->call.deadline) {
        on_deadline(served);
        return;
    }
    served_charge(served, 0);
    served->handled = true;
    served->call.method->handle(&served->call);
}

void served_end(struct served *served, const void *reply, const struct error *err)
{
    CHECK(served->handled);
    if (served->exchange) {
        served->codec->answer(served, reply, err);
        leave_exchange(served);
    }
    served->handled = false;
    free_if_unused(served);
}

void served_cancel(struct served *served)
{
    leave_exchange(served);
    served->call.cancelled = true;
    const struct call_watcher *watcher = served->call.watcher;
    if (watcher && watcher->cancelled)
        watcher->cancelled(served->call.watcher_arg);
    else
        free_if_unused(served);
}

void served_break(struct served *served, const struct error *err)
{
    served->codec->answer(served, NULL, err);
    served_cancel(served);
}

void served_pool_close(struct served_pool *pool)
{
    struct served *served;
    DL_FOREACH(pool->calls, served) {
        CHECK(!served->exchange);
        served->pool = NULL;
    }
}
