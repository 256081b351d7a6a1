#include "push/transport/driver.h"

#include <event2/event.h>
#include <unistd.h>
#include <uthash.h>

#include "base/memory.h"
#include "base/timer.h"

struct watch {
    curl_socket_t socket;
    struct event *event;
    UT_hash_handle hh;
};

struct driver {
    struct event_base *base;
    CURLM *multi;
    struct timer *timer;
    struct watch *watches; /* by socket */
};

static void run(struct driver *driver, curl_socket_t socket, int ready)
{
    int count;
    curl_multi_socket_action(driver->multi, socket, ready, &count);

    /* One at a time, since a callback may close any transfer. */
    const CURLMsg *message;
    while ((message = curl_multi_info_read(driver->multi, &count))) {
        CURLcode code = message->data.result;
        char *owner;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct transfer *transfer = (struct transfer *)owner;
        transfer->on_end(transfer, code);
    }
}

static void on_socket_ready(evutil_socket_t socket, short events, void *arg)
{
    run(arg, socket,
        (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(void *arg)
{
    run(arg, CURL_SOCKET_TIMEOUT, 0);
}

static void unwatch(struct driver *driver, curl_socket_t socket)
{
    struct watch *watch;
    HASH_FIND_INT(driver->watches, &socket, watch);
    if (!watch)
        return;
    HASH_DEL(driver->watches, watch);
    event_free(watch->event);
    free(watch);
}

static int on_socket_wanted(UNUSED CURL *easy, curl_socket_t socket, int what, void *arg,
                            UNUSED void *assigned)
{
    struct driver *driver = arg;
    unwatch(driver, socket);
    int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    if (!events)
        return 0;
    struct watch *watch = NEW(struct watch);
    watch->socket = socket;
    watch->event =
        event_new(driver->base, socket, (short)(events | EV_PERSIST), on_socket_ready, driver);
    CHECK(watch->event);
    event_add(watch->event, NULL); /* if the kernel refuses, the caller's deadline ends the run */
    HASH_ADD_INT(driver->watches, socket, watch);
    return 0;
}

/* A timer that fires for nothing is harmless, so none is put off or cancelled. */
static int on_timer_wanted(UNUSED CURLM *multi, long milliseconds, void *arg)
{
    struct driver *driver = arg;
    if (milliseconds >= 0)
        timer_set_sooner(driver->timer, milliseconds * MILLISECOND);
    return 0;
}

static int on_close_socket(void *arg, curl_socket_t socket)
{
    unwatch(arg, socket);
    return close(socket);
}

struct driver *driver_new(struct event_base *base)
{
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    struct driver *driver = NEW(struct driver);
    driver->base = base;
    driver->timer = timer_new(base, on_timer, driver);
    driver->multi = curl_multi_init();
    CHECK(driver->multi);
    curl_multi_setopt(driver->multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
    curl_multi_setopt(driver->multi, CURLMOPT_SOCKETDATA, driver);
    curl_multi_setopt(driver->multi, CURLMOPT_TIMERFUNCTION, on_timer_wanted);
    curl_multi_setopt(driver->multi, CURLMOPT_TIMERDATA, driver);
    return driver;
}

void driver_free(struct driver *driver)
{
    curl_multi_cleanup(driver->multi);
    CHECK(!driver->watches);
    timer_free(driver->timer);
    free(driver);
    curl_global_cleanup();
}

void driver_open(struct driver *driver, struct transfer *transfer)
{
    transfer->easy = curl_easy_init();
    CHECK(transfer->easy);
    SET_OPTION(transfer->easy, PRIVATE, transfer);
    SET_OPTION(transfer->easy, CLOSESOCKETFUNCTION, on_close_socket);
    SET_OPTION(transfer->easy, CLOSESOCKETDATA, driver);
    SET_OPTION(transfer->easy, NOSIGNAL, 1L);
    /* Or stopping a run would block until its name look-up returned. */
    SET_OPTION(transfer->easy, QUICK_EXIT, 1L);
}

void driver_start(struct driver *driver, struct transfer *transfer)
{
    CHECK(curl_multi_add_handle(driver->multi, transfer->easy) == CURLM_OK);
}

void driver_stop(struct driver *driver, struct transfer *transfer)
{
    CHECK(curl_multi_remove_handle(driver->multi, transfer->easy) == CURLM_OK);
}
