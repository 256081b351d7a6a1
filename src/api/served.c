#include "api/served.h"

#include <utlist.h>

#include "api/access.h"
#include "api/api.h"
#include "api/tally.h"
#include "base/check.h"
#include "base/timer.h"

#define REVIEW_INTERVAL SECOND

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
    served->share = shares_join(&pool->shares, exchange->party);
    served->told = STATUS_CANCELLED;
    exchange->served = served;
    access_open(&served->call, exchange);
    DL_APPEND(pool->calls, served);
    served_charge(served, 0);
}

static void leave_exchange(struct served *served)
{
    served->exchange->served = NULL;
    served->exchange = NULL;
    timer_free(served->deadline_timer);
    timer_free(served->review);
    served->deadline_timer = served->review = NULL;
}

static void leave_pool(struct served_pool *pool, struct served *served)
{
    shares_charge(&pool->shares, served->share, served->charge, 0);
    shares_leave(&pool->shares, served->share);
    DL_DELETE(pool->calls, served);
    served->pool = NULL;
}

static void free_if_unused(struct served *served)
{
    if (served->exchange || served->handled || served->receiving)
        return;
    if (served->pool)
        leave_pool(served->pool, served);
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
    size_t charge =
        sizeof *served + served->exchange->head_size + served->call.arena.allocated + buffered;
    shares_charge(&served->pool->shares, served->share, served->charge, charge);
    served->charge = charge;
}

static bool check_room(const struct served *served, size_t size, struct error *err)
{
    return shares_admit(&served->pool->shares, served->exchange->party, size, err);
}

void served_receive(struct served *served, const char *data, size_t size)
{
    struct error err;
    if (!check_room(served, size, &err)) {
        served_break(served, &err);
        return;
    }
    served->receiving = true;
    served->codec->receive(served, data, size);
    served->receiving = false;
    free_if_unused(served);
}

static void review(void *arg)
{
    struct served *served = arg;
    struct error err;
    if (access_check_again(&served->call, served->exchange, &err)) {
        timer_set(served->review, REVIEW_INTERVAL);
        return;
    }
    access_audit(&served->call, &err);
    served_break(served, &err);
}

static void handle(struct served *served)
{
    struct call *call = &served->call;
    if (call->method->streaming && api_has_auth(call->api)) {
        served->review = timer_new(served->pool->base, review, served);
        timer_set(served->review, REVIEW_INTERVAL);
    }
    access_note_request(call);
    call->method->handle(call);
}

static void on_caught_up(void *arg, const struct error *err)
{
    struct served *served = arg;
    struct error denial;
    if (err)
        served_end(served, NULL, err);
    else if (!access_check(&served->call, &denial))
        served_end(served, NULL, &denial);
    else if (!served->exchange)
        served_end(served, NULL, &(struct error){STATUS_CANCELLED, "The client has gone."});
    else if (served->call.method->streaming) /* its later requests have found no handler */
        served_end(served, NULL,
                   &(struct error){STATUS_UNAVAILABLE, "Access was just granted. Open it again."});
    else
        handle(served);
}

/* The traffic of messages is let in on this worker's copy of the policies, which is at most a
 * heartbeat old. All else waits for the latest, and so does a denial. */
static void admit(struct served *served)
{
    struct call *call = &served->call;
    struct error denial;
    bool is_traffic = call->method->audit == AUDIT_NONE || call->method->streaming;
    if (!api_has_auth(call->api) || (is_traffic && access_check(call, &denial)))
        handle(served);
    else
        catalog_refresh(call->api->queue->catalog, on_caught_up, served);
}

void served_start(struct served *served)
{
    if (served->deadline_timer && clock_now() >= served->call.deadline) {
        on_deadline(served);
        return;
    }
    /* Inflated and decoded, it may be far larger than the bytes that were let in. */
    struct error err;
    served_charge(served, 0);
    if (!check_room(served, 0, &err)) {
        served_break(served, &err);
        return;
    }
    served->handled = true;
    admit(served);
}

void served_end(struct served *served, const void *reply, const struct error *err)
{
    CHECK(served->handled);
    access_audit(&served->call, err);
    if (served->exchange) {
        served->told = err ? err->status : STATUS_OK;
        served->codec->answer(served, reply, err);
        leave_exchange(served);
    }
    tally_call(&served->call, served->told, !err);
    served->handled = false;
    free_if_unused(served);
}

void served_cancel(struct served *served)
{
    leave_exchange(served);
    if (!served->handled)
        tally_call(&served->call, served->told, false);
    served->call.cancelled = true;
    const struct call_watcher *watcher = served->call.watcher;
    if (watcher && watcher->cancelled)
        watcher->cancelled(served->call.watcher_arg);
    else
        free_if_unused(served);
}

void served_break(struct served *served, const struct error *err)
{
    served->told = err->status;
    served->codec->answer(served, NULL, err);
    served_cancel(served);
}

void served_pool_close(struct served_pool *pool)
{
    while (pool->calls) {
        CHECK(!pool->calls->exchange);
        leave_pool(pool, pool->calls);
    }
}
