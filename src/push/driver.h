/* driver.h - runs libcurl's transfers on an event loop.
 *
 * libcurl stops watching a socket after each transfer. The driver can keep watching, which saves
 * two system calls per request and shows at once when the peer closes an idle connection. */
#pragma once

#include <curl/curl.h>

#include "base/check.h"

#define SET_OPTION(easy, name, value) \
    CHECK(curl_easy_setopt(easy, CURLOPT_##name, value) == CURLE_OK)

struct event_base;
struct driver;

/* An easy handle, and how its owner hears of it. The owner embeds this. */
struct transfer {
    CURL *easy;
    curl_socket_t socket; /* kept from the last run, or CURL_SOCKET_BAD; the driver sets it */

    /* A run has ended. Never called from inside libcurl. */
    void (*on_end)(struct transfer *transfer, CURLcode code);
    /* The kept socket is readable though no request is on it. Never called from inside libcurl. */
    void (*on_stray_input)(struct transfer *transfer);
    /* libcurl is about to close the kept socket. */
    void (*on_closing)(struct transfer *transfer);
};

/* Borrows `base`. */
struct driver *driver_new(struct event_base *base);

/* Its transfers must be closed first. */
void driver_free(struct driver *driver);

/* Makes transfer->easy. The caller has set the callbacks. */
void driver_open(struct driver *driver, struct transfer *transfer);

/* Begins a run on the loop's next turn. */
void driver_start(struct driver *driver, struct transfer *transfer);

/* Ends a run, if there is one, without on_end. */
void driver_stop(struct driver *driver, struct transfer *transfer);

/* Ends any run, and frees transfer->easy. No callback runs. */
void driver_close(struct driver *driver, struct transfer *transfer);
