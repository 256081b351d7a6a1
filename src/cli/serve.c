#include "cli/serve.h"

#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "auth/audit.h"
#include "base/check.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "cli/scratch.h"
#include "cli/worker.h"
#include "config/config.h"
#include "http/listener.h"
#include "redis/embedded.h"
#include "telemetry/meters.h"

#define PUSH_BYTES (256 * MIB)
#define LEAST_PUSH_BYTES_PER_WORKER (64 * MIB)
#define DECLARE_AGAIN_AFTER SECOND

/* Scripts call as soon as the port is open, which is a moment before Redis is ready. */
#define EARLY_CALLS_WAIT (2 * SECOND)

static const int signals[] = {SIGTERM, SIGINT, SIGHUP};

struct gateway {
    const char *config_path;
    const struct emulator_flags *emulator;
    char *scratch;          /* the emulator's data */
    struct config *config;  /* as it started: what its parts were made from */
    struct config *applied; /* the latest that Redis took */
    struct config *applying;
    struct declaration declaration;
    bool must_reload, must_declare, is_declared;
    struct timer *declare_again;

    struct event_base *base;
    struct mailbox *mailbox;
    struct event *signal_events[COUNT_OF(signals)];
    struct embedded_redis *embedded;
    struct redis_target *redis;
    struct trust *trust;
    struct meters *meters;
    struct listener *listener;

    struct worker **workers;
    bool *worker_is_ready;
    int worker_count, next_worker, undrained;
    struct error last_trouble;
    enum {
        STARTING,
        SERVING,
        STOPPING
    } state;
    int exit_code;
};

static void give_up(struct gateway *gateway, const struct error *err)
{
    if (gateway->exit_code == EXIT_SUCCESS)
        log_error("cannot start", LOG_TEXT("error", err->message));
    gateway->exit_code = EXIT_FAILURE;
    gateway->state = STOPPING;
    event_base_loopbreak(gateway->base);
}

static void announce_if_ready(struct gateway *gateway)
{
    for (int i = 0; i < gateway->worker_count; i++)
        if (!gateway->worker_is_ready[i])
            return;
    if (gateway->state != STARTING || (gateway->config_path && !gateway->is_declared))
        return;
    gateway->state = SERVING;
    listener_pause(gateway->listener, 0);
    if (gateway->emulator)
        log_warning("running as an emulator: anyone who can connect may do anything, and all data "
                    "is lost at exit");
    else if (gateway->config->waives_auth)
        log_warning("authentication is waived: anyone who can connect may do anything");
    log_info("listening", LOG_TEXT("address", gateway->config->listen),
             LOG_NUMBER("port", listener_port(gateway->listener)),
             LOG_NUMBER("workers", gateway->worker_count), LOG_TEXT("version", PENSTOCK_VERSION));
    if (gateway->config->is_emulator) /* the words that set-ups for Google's emulator wait for */
        log_info("Server started", LOG_NUMBER("port", listener_port(gateway->listener)));
    sd_notify(0, "READY=1");
}

static void start_declaring(struct gateway *gateway, struct config *config)
{
    gateway->applying = config;
    gateway->declaration = (struct declaration){config->topics, config->topic_count,
                                                config->subscriptions, config->subscription_count};
    worker_declare(gateway->workers[0], &gateway->declaration);
}

static void announce_reloaded(const struct gateway *gateway, const struct error *err)
{
    if (gateway->state == SERVING)
        sd_notify(0, "READY=1");
    audit_write(&(struct audit_entry){
        .type = AUDIT_SYSTEM_EVENT, .method = "ReloadConfiguration", .error = err});
}

/* The audit log stays where it was, but is opened again, as after any SIGHUP, for rotation. */
static void refuse_reload(const struct gateway *gateway, const struct error *err)
{
    struct error trouble;
    if (!audit_open(gateway->applied->audit_file, &trouble))
        log_error("the audit log cannot be reopened", LOG_TEXT("error", trouble.message));
    announce_reloaded(gateway, err);
    log_error("reload failed", LOG_TEXT("error", err->message));
}

static void follow_config(const struct config *config)
{
    log_set_level(config->log_level);
    audit_set_data_access(config->audits_data_access);
}

static const char *data_folder(const struct gateway *gateway)
{
    return gateway->scratch ? gateway->scratch : gateway->config->data_dir;
}

/* Starts the next thing that the configuration needs, unless one is under way. */
static void apply_next(void *arg)
{
    struct gateway *gateway = arg;
    if (gateway->applying || gateway->state == STOPPING || !gateway->config_path)
        return;
    if (gateway->must_declare) {
        gateway->must_declare = false;
        start_declaring(gateway, gateway->applied);
    } else if (gateway->must_reload && gateway->state == SERVING) {
        gateway->must_reload = false;
        sd_notify(0, "RELOADING=1");
        struct error err;
        struct config *config = config_load(gateway->config_path, gateway->emulator, &err);
        if (config && config_check_reloadable(gateway->config, config, &err) &&
            config_provide_key(config, data_folder(gateway), &err) &&
            audit_open(config->audit_file, &err)) {
            start_declaring(gateway, config);
        } else {
            refuse_reload(gateway, &err);
            config_free(config);
        }
    }
}

static void finish_reload(struct gateway *gateway, struct config *config, const struct error *err)
{
    if (err->status != STATUS_OK) {
        refuse_reload(gateway, err);
        config_free(config);
        return;
    }
    config_free(gateway->applied);
    gateway->applied = config;
    for (int i = 0; i < gateway->worker_count && gateway->state != STOPPING; i++)
        worker_configure(gateway->workers[i], config);
    follow_config(config);
    announce_reloaded(gateway, NULL);
    log_info("configuration reloaded");
}

static void on_declared(void *arg)
{
    struct worker_news *news = arg;
    struct gateway *gateway = news->arg;
    struct config *config = gateway->applying;
    enum status status = news->error.status;
    gateway->applying = NULL;

    if (config != gateway->applied) {
        finish_reload(gateway, config, &news->error);
    } else if (status == STATUS_OK) {
        gateway->is_declared = true;
        announce_if_ready(gateway);
    } else if (status != STATUS_UNAVAILABLE && gateway->state == STARTING) {
        give_up(gateway, &news->error);
    } else {
        log_warning("resources could not be declared", LOG_TEXT("error", news->error.message));
        gateway->must_declare = true;
    }
    malloc_trim(0); /* reading and applying a large file takes several times what stays */
    timer_set(gateway->declare_again, gateway->must_declare ? DECLARE_AGAIN_AFTER : 0);
    free(news);
}

/* Workers retry all the time, so only a change is logged. */
static void log_redis_state(struct gateway *gateway, const struct error *trouble)
{
    if (gateway->state == STOPPING || strcmp(trouble->message, gateway->last_trouble.message) == 0)
        return;
    gateway->last_trouble = *trouble;
    if (trouble->status == STATUS_OK)
        log_info("redis is available");
    else
        log_warning("redis is unavailable", LOG_TEXT("error", trouble->message));
}

static void on_changed_state(void *arg)
{
    struct worker_news *news = arg;
    struct gateway *gateway = news->arg;
    gateway->worker_is_ready[news->worker] = news->error.status == STATUS_OK;
    if (news->error.status == STATUS_FAILED_PRECONDITION && gateway->state == STARTING) {
        give_up(gateway, &news->error);
    } else if (news->worker == 0) {
        log_redis_state(gateway, &news->error);
        if (news->wiped && gateway->state == SERVING)
            log_error("redis has lost all resources and messages");
        gateway->must_declare |= news->wiped;
        apply_next(gateway);
    }
    announce_if_ready(gateway);
    free(news);
}

static void on_drained(void *arg)
{
    struct worker_news *news = arg;
    struct gateway *gateway = news->arg;
    if (--gateway->undrained == 0)
        event_base_loopbreak(gateway->base);
    free(news);
}

static void on_signal(evutil_socket_t signal, UNUSED short what, void *arg)
{
    struct gateway *gateway = arg;
    if (signal == SIGHUP && !gateway->config_path) {
        log_error("reload failed", LOG_TEXT("error", "the gateway was started without --config"));
    } else if (signal == SIGHUP) {
        gateway->must_reload = true;
        apply_next(gateway);
    } else if (gateway->state != STOPPING) {
        gateway->state = STOPPING;
        log_info("shutting down");
        sd_notify(0, "STOPPING=1");
        listener_free(gateway->listener);
        gateway->listener = NULL;
        gateway->undrained = gateway->worker_count;
        for (int i = 0; i < gateway->worker_count; i++)
            worker_drain(gateway->workers[i], gateway->applied->shutdown_grace);
    }
}

static void on_accepted(void *arg, int fd)
{
    struct gateway *gateway = arg;
    worker_adopt(gateway->workers[gateway->next_worker], fd);
    gateway->next_worker = (gateway->next_worker + 1) % gateway->worker_count;
}

/* Endpoints may have half of the descriptors. The rest are for clients, Redis and dialling. */
static struct dispatcher_budget budget_per_worker(int workers)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return (struct dispatcher_budget){
        .connections = MAX((int)MIN(files.rlim_cur / 2, INT_MAX) / workers, 2),
        .bytes = MAX(PUSH_BYTES / (size_t)workers, LEAST_PUSH_BYTES_PER_WORKER),
    };
}

static bool open_resources(struct gateway *gateway, struct error *err)
{
    const struct config *config = gateway->config;
    if (!audit_open(config->audit_file, err))
        return false;
    if (gateway->emulator && !(gateway->scratch = scratch_new(err)))
        return false;
    gateway->listener =
        listener_new(gateway->base, &config->listen_address, on_accepted, gateway, err);
    if (!gateway->listener)
        return false;
    const char *url = config->redis_url;
    if (!url) {
        const char *folder = data_folder(gateway);
        gateway->embedded =
            embedded_redis_start(gateway->base, folder, config->redis_max_memory, err);
        if (!gateway->embedded || !config_provide_key(gateway->config, folder, err))
            return false;
        url = embedded_redis_url(gateway->embedded);
    }
    gateway->redis =
        redis_target_new(url, config->redis_ca_file, config->redis_accept_durability, err);
    if (gateway->redis)
        gateway->redis->replication = config->redis_replication;
    gateway->trust = gateway->redis ? trust_new(config->egress_ca_file, err) : NULL;
    return gateway->trust != NULL;
}

static void start_workers(struct gateway *gateway)
{
    int count = gateway->worker_count = gateway->config->workers;
    gateway->workers = memory_zeroed((size_t)count, sizeof *gateway->workers);
    gateway->worker_is_ready = memory_zeroed((size_t)count, sizeof(bool));
    gateway->meters = meters_new(count);
    struct worker_options options = {
        .seat = {.gateway = random_id(), .workers = count},
        .redis = gateway->redis,
        .embedded = gateway->embedded,
        .meters = gateway->meters,
        .trust = gateway->trust,
        .egress = gateway->config->egress,
        .budget = budget_per_worker(count),
        .events = {gateway->mailbox, on_changed_state, on_declared, on_drained, gateway},
    };
    for (; options.seat.worker < count; options.seat.worker++)
        gateway->workers[options.seat.worker] = worker_start(&options, gateway->config);
}

static void close_gateway(struct gateway *gateway)
{
    gateway->state = STOPPING;
    listener_free(gateway->listener);
    for (int i = 0; i < gateway->worker_count; i++)
        worker_stop(gateway->workers[i]);
    mailbox_free(gateway->mailbox);
    free(gateway->workers);
    free(gateway->worker_is_ready);
    meters_free(gateway->meters);
    trust_free(gateway->trust);
    redis_target_free(gateway->redis);
    embedded_redis_stop(gateway->embedded);
    scratch_free(gateway->scratch);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(gateway->signal_events[i]);
    timer_free(gateway->declare_again);
    event_base_free(gateway->base);
    config_free(gateway->applied);
    config_free(gateway->config);
}

int serve_command(const struct options *options)
{
    signal(SIGPIPE, SIG_IGN);
    struct gateway gateway = {.config_path = options->config_path,
                              .emulator = options->emulator,
                              .base = timer_loop_new()};
    gateway.mailbox = mailbox_new(gateway.base);
    gateway.declare_again = timer_new(gateway.base, apply_next, &gateway);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        gateway.signal_events[i] = evsignal_new(gateway.base, signals[i], on_signal, &gateway);
        CHECK(gateway.signal_events[i] && evsignal_add(gateway.signal_events[i], NULL) == 0);
    }

    struct error err;
    gateway.config = config_load(options->config_path, options->emulator, &err);
    if (gateway.config) {
        gateway.applied = config_hold(gateway.config);
        follow_config(gateway.config);
    }
    if (gateway.config && open_resources(&gateway, &err)) {
        start_workers(&gateway);
        listener_pause(gateway.listener, EARLY_CALLS_WAIT);
        event_base_dispatch(gateway.base);
    } else {
        give_up(&gateway, &err);
    }
    close_gateway(&gateway);
    audit_flush();
    log_flush();
    return gateway.exit_code;
}
