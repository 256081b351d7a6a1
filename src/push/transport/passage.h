/* passage.h - takes one line's connections past the egress rules, and through the proxy.
 *
 * A proxy that looked a name up would choose an address that nobody had judged. So a new
 * connection by EGRESS_PROXY_BY_ADDRESS takes two runs of libcurl. The first scouts: it has no
 * proxy, and each address that it wants to dial is noted and none dialled. The second asks the
 * proxy for a tunnel to one of those. */
#pragma once

#include <curl/curl.h>

#include "push/transport/egress.h"
#include "push/transport/outcome.h"

#define PASSAGE_MAX_ADDRESSES 4

/* What the lines of one channel have in common. */
struct passage_rules {
    const struct egress *egress;
    struct egress_class class;
    enum egress_way way;
};

/* Zeroed but for `rules` at first. */
struct passage {
    const struct passage_rules *rules;
    const char *refusal; /* of some address in this run */
    bool admitted;       /* some address in this run was not refused */

    bool scouting;
    struct address found[PASSAGE_MAX_ADDRESSES];
    unsigned found_count, untried; /* by this dial */
    unsigned turn;                 /* moves on from an address that fails */
    struct curl_slist target;
    char target_text[sizeof ":::" + ADDRESS_HOST_SIZE];
};

/* Once for each easy handle. */
void passage_attach(const struct passage *passage, CURL *easy);

/* Before each run. */
void passage_prepare(struct passage *passage, CURL *easy);

/* Whether to dial an address that libcurl wants to. */
bool passage_admit(struct passage *passage, const struct sockaddr *address);

/* After a run: whether another should follow at once. */
bool passage_goes_on(struct passage *passage, CURL *easy);

/* Why the last run, which ended with `code`, made no connection. */
struct outcome passage_failure(const struct passage *passage, CURL *easy, CURLcode code);

/* After each dial. */
void passage_end(struct passage *passage, bool is_connected);
