#include "cli/worker.h"

#include <event2/event.h>
#include <pthread.h>

#include "api/pool.h"
#include "auth/changes.h"
#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "http/server.h"
#include "queue/fleet.h"
#include "queue/janitor.h"
#include "queue/jobs.h"
#include "queue/metering.h"

#define DRAIN_POLL (5 * MILLISECOND)

/* After the grace period, for Redis to hear of what was cut off. */
#define LAST_WORDS (2 * SECOND)

struct worker {
    struct worker_options options;
    struct config *config;
    pthread_t thread;
    struct event_base *base;
    struct mailbox *mailbox;

    struct queue *queue;
    struct dispatcher *dispatcher;
    struct api api;
    struct router_options routes;
    struct server *server;

    struct timer *drain_poll;
    micros grace_ends;
    bool server_is_drained;
};

/* A request from the main thread. */
struct order {
    struct worker *worker;
    int fd;
    struct config *config;
    const struct declaration *declaration;
    struct changes changes;
    micros grace;
};

static void post(struct order order, mailbox_fn *run)
{
    struct order *copy = NEW(struct order);
    *copy = order;
    mailbox_post(order.worker->mailbox, run, copy);
}

static void tell(const struct worker *worker, mailbox_fn *event, const struct error *err,
                 bool wiped)
{
    const struct worker_options *options = &worker->options;
    struct worker_news *news = NEW(struct worker_news);
    *news = (struct worker_news){options->events.arg, options->seat.worker, .wiped = wiped};
    if (err)
        news->error = *err;
    mailbox_post(options->events.mailbox, event, news);
}

static void on_changed_state(void *arg, const struct error *err, bool wiped)
{
    struct worker *worker = arg;
    tell(worker, worker->options.events.changed_state, err, wiped);
}

static void on_stirred(void *arg, uint64_t subscription)
{
    struct worker *worker = arg;
    dispatcher_stir(worker->dispatcher, subscription);
    pool_stir(&worker->api, subscription);
}

static void on_expired(UNUSED void *arg, const char *name)
{
    audit_write(&(struct audit_entry){
        .type = AUDIT_SYSTEM_EVENT,
        .service = "google.pubsub.v1.Subscriber",
        .method = api_kind_of(name) == KIND_SNAPSHOT ? "InternalExpireInactiveSnapshot"
                                                     : "InternalExpireInactiveSubscription",
        .resource = name,
    });
}

static bool is_ready(void *arg, struct error *why)
{
    struct worker *worker = arg;
    *why = worker->queue->trouble;
    return why->status == STATUS_OK;
}

static void adopt(void *arg)
{
    struct order *order = arg;
    server_adopt(order->worker->server, order->fd);
    free(order);
}

void worker_adopt(struct worker *worker, int fd)
{
    post((struct order){worker, .fd = fd}, adopt);
}

/* All that a reload may change. Nothing keeps a pointer into the configuration between turns. */
static void follow_config(struct worker *worker)
{
    const struct config *config = worker->config;
    worker->queue->keyring = config->keyring;
    worker->api.credentials = config->credentials;
    dispatcher_use_credentials(worker->dispatcher, config->credentials);
    worker->api.authenticator = (struct authenticator){.principals = config->principals};
    worker->api.ingress = config->ingress;
    worker->api.default_project = config->project;
    worker->api.is_emulator = config->is_emulator;
    worker->api.takes_any_host = config->is_emulator || config->waives_auth;
    server_set_tls(worker->server, config->tls);
}

static void configure(void *arg)
{
    struct order *order = arg;
    struct worker *worker = order->worker;
    config_free(worker->config);
    worker->config = order->config;
    follow_config(worker);
    free(order);
}

void worker_configure(struct worker *worker, struct config *config)
{
    post((struct order){worker, .config = config_hold(config)}, configure);
}

static bool plan_declaration(void *arg, struct edit *edit, struct error *err)
{
    struct order *order = arg;
    if (!declare_all(edit, order->declaration, err))
        return false;
    changes_note(&order->changes, edit);
    return true;
}

static void on_declared(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct order *order = arg;
    struct worker *worker = order->worker;
    if (!err) {
        changes_audit(&order->changes);
        declare_report_leftovers(worker->queue->catalog);
    }
    changes_clear(&order->changes);
    tell(worker, worker->options.events.declared, err, false);
    free(order);
}

static void declare(void *arg)
{
    edit_submit(((struct order *)arg)->worker->queue, plan_declaration, on_declared, arg);
}

void worker_declare(struct worker *worker, const struct declaration *declaration)
{
    post((struct order){worker, .declaration = declaration}, declare);
}

static void poll_drain(void *arg)
{
    struct worker *worker = arg;
    micros overdue = clock_now() - worker->grace_ends;
    if (overdue >= 0)
        dispatcher_abort(worker->dispatcher);
    bool is_idle =
        dispatcher_is_idle(worker->dispatcher) && janitor_is_idle(worker->queue->janitor);
    if ((is_idle && (worker->server_is_drained || overdue >= 0)) || overdue >= LAST_WORDS)
        tell(worker, worker->options.events.drained, NULL, false);
    else
        timer_set(worker->drain_poll, DRAIN_POLL);
}

static void on_server_drained(void *arg)
{
    ((struct worker *)arg)->server_is_drained = true;
}

static void drain(void *arg)
{
    struct order *order = arg;
    struct worker *worker = order->worker;
    worker->grace_ends = clock_now() + order->grace;
    free(order);

    server_drain(worker->server, on_server_drained, worker);
    pool_close_all(&worker->api);
    janitor_stop(worker->queue->janitor);
    jobs_stop(worker->queue->jobs);
    fleet_retire(worker->queue->fleet);
    timer_set(worker->drain_poll, DRAIN_POLL);
}

void worker_drain(struct worker *worker, micros grace)
{
    post((struct order){worker, .grace = grace}, drain);
}

static void *run(void *arg)
{
    struct worker *worker = arg;
    const struct worker_options *options = &worker->options;
    pthread_setname_np(pthread_self(), "worker");
    worker->queue =
        queue_new(worker->base, options->redis, options->seat,
                  &(struct queue_observer){on_changed_state, on_stirred, on_expired, worker});
    worker->queue->metering = metering_new(worker->queue, options->meters, options->seat.worker);
    worker->dispatcher =
        dispatcher_new(worker->queue, options->trust, options->egress, options->budget);
    worker->api = (struct api){
        .queue = worker->queue, .embedded = options->embedded, .egress = options->egress};
    worker->routes = (struct router_options){api_methods, &worker->api, is_ready, worker};
    worker->server = server_new(worker->base, &worker->routes);
    worker->drain_poll = timer_new(worker->base, poll_drain, worker);
    follow_config(worker);

    event_base_dispatch(worker->base);

    /* Closing the queue ends every call that waits for Redis, so it comes before the rest. */
    pool_close_all(&worker->api);
    queue_close(worker->queue);
    server_free(worker->server);
    pool_free_all(&worker->api);
    dispatcher_free(worker->dispatcher);
    metering_free(worker->queue->metering);
    queue_free(worker->queue);
    timer_free(worker->drain_poll);
    return NULL;
}

struct worker *worker_start(const struct worker_options *options, struct config *config)
{
    struct worker *worker = NEW(struct worker);
    worker->config = config_hold(config);
    worker->options = *options;
    worker->base = timer_loop_new();
    worker->mailbox = mailbox_new(worker->base);
    CHECK(pthread_create(&worker->thread, NULL, run, worker) == 0);
    return worker;
}

static void break_loop(void *base)
{
    event_base_loopbreak(base);
}

void worker_stop(struct worker *worker)
{
    mailbox_post(worker->mailbox, break_loop, worker->base);
    pthread_join(worker->thread, NULL);
    mailbox_free(worker->mailbox);
    event_base_free(worker->base);
    config_free(worker->config);
    free(worker);
}
