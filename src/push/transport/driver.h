/* driver.h - runs libcurl's transfers on an event loop. */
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
    /* A run has ended, and is still to be stopped. Never called from inside libcurl. */
    void (*on_end)(struct transfer *transfer, CURLcode code);
};

/* Borrows `base`. */
struct driver *driver_new(struct event_base *base);

/* Its transfers must be stopped first. */
void driver_free(struct driver *driver);

/* Makes transfer->easy, for the caller to free. */
void driver_open(struct driver *driver, struct transfer *transfer);

/* Begins a run on the loop's next turn. */
void driver_start(struct driver *driver, struct transfer *transfer);

/* Ends a run, if there is one, without on_end, and closes its connection. */
void driver_stop(struct driver *driver, struct transfer *transfer);
