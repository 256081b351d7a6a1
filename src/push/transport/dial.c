#include "push/transport/dial.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <string.h>
#include <utlist.h>

#include "base/timer.h"
#include "push/transport/failure.h"

/* With a line's lifetime this is under a minute, within which a changed DNS record is followed. */
#define ADDRESS_SECONDS 10L

static void run(struct dial *dial)
{
    dial->state = DIAL_RUNNING;
    dial->local_error = 0;
    passage_prepare(&dial->passage, dial->transfer.easy);
    /* libcurl divides this among a host's addresses, so a dead one leaves time for the next. */
    micros left = MAX(dial->deadline - clock_now(), 0);
    SET_OPTION(dial->transfer.easy, CONNECTTIMEOUT_MS, (long)(left / MILLISECOND + 1));
    driver_start(dial->destination->driver, &dial->transfer);
}

static void stop_awaiting(struct dial *dial)
{
    if (!dial->prev)
        return;
    DL_DELETE(dial->destination->awaiting_lookup, dial);
    dial->prev = NULL;
}

/* The dials that waited go on from their timers, since this may be inside a libcurl callback. */
static void end_lookup(struct destination *destination, const struct outcome *failure)
{
    destination->looking_up = NULL;
    while (destination->awaiting_lookup) {
        struct dial *dial = destination->awaiting_lookup;
        stop_awaiting(dial);
        dial->state = failure ? DIAL_LOOKUP_FAILED : DIAL_LOOKUP_DONE;
        if (failure)
            dial->failure = *failure;
        timer_soon(dial->timer);
    }
}

static struct outcome judge(const struct dial *dial, CURLcode code)
{
    if (dial->state == DIAL_LOOKUP_FAILED)
        return dial->failure;
    if (code == CURLE_COULDNT_CONNECT && dial->local_error)
        return outcome_failure(OUTCOME_NOT_SENT, strerror(dial->local_error));
    if (code == CURLE_OPERATION_TIMEDOUT &&
        (dial->state == DIAL_AWAITING_LOOKUP || dial->destination->looking_up == dial))
        return outcome_failure(OUTCOME_UNKNOWN_HOST, "the look-up timed out");
    return passage_failure(&dial->passage, dial->transfer.easy, code);
}

static void finish(struct dial *dial, CURLcode code)
{
    struct outcome outcome;
    const struct outcome *failure = NULL;
    if (code != CURLE_OK) {
        dial_hang_up(dial);
        outcome = judge(dial, code);
        failure = &outcome;
    } else {
        curl_easy_getinfo(dial->transfer.easy, CURLINFO_ACTIVESOCKET, &dial->socket);
    }
    passage_end(&dial->passage, !failure);
    stop_awaiting(dial);
    if (dial->destination->looking_up == dial)
        end_lookup(dial->destination, failure);
    dial->state = DIAL_IDLE;
    timer_set(dial->timer, NEVER);
    dial->on_end(dial, failure);
}

static void on_timer(void *arg)
{
    struct dial *dial = arg;
    if (dial->state == DIAL_LOOKUP_DONE)
        run(dial);
    else
        finish(dial, CURLE_COULDNT_RESOLVE_HOST);
}

static void on_run_end(struct transfer *transfer, CURLcode code)
{
    struct dial *dial = CONTAINER_OF(transfer, struct dial, transfer);
    struct destination *destination = dial->destination;
    if (code != CURLE_OK)
        dial_hang_up(dial);
    if (dial->state == DIAL_AWAITING_LOOKUP && destination->looking_up)
        DL_APPEND(destination->awaiting_lookup, dial);
    else if (dial->state == DIAL_AWAITING_LOOKUP || passage_goes_on(&dial->passage, transfer->easy))
        run(dial);
    else
        finish(dial, code);
}

/* Runs when the host is not in the cache. Returns nonzero to end the run. */
static int on_lookup(UNUSED void *resolver, UNUSED void *reserved, void *arg)
{
    struct dial *dial = arg;
    if (dial->destination->looking_up) {
        dial->state = DIAL_AWAITING_LOOKUP;
        return 1;
    }
    dial->destination->looking_up = dial;
    return 0;
}

/* Runs for each address that is dialled. */
static curl_socket_t on_address(void *arg, UNUSED curlsocktype purpose,
                                struct curl_sockaddr *address)
{
    struct dial *dial = arg;
    if (dial->destination->looking_up == dial)
        end_lookup(dial->destination, NULL);
    if (!passage_admit(&dial->passage, &address->addr))
        return CURL_SOCKET_BAD;

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0 && failure_is_local(errno))
        dial->local_error = errno;
    return fd;
}

static CURLcode on_proxy_handshake(UNUSED CURL *easy, void *context, void *arg)
{
    const struct dial *dial = arg;
    /* Not the context's main store, which libcurl writes to. */
    CHECK(SSL_CTX_set1_verify_cert_store(context, trust_store(dial->destination->trust)));
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* many close without a word */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return CURLE_OK;
}

static void set_options(struct dial *dial, CURL *easy)
{
    SET_OPTION(easy, CURLU, dial->destination->url);
    SET_OPTION(easy, PROTOCOLS_STR, "http");
    SET_OPTION(easy, CONNECT_ONLY, 1L);
    SET_OPTION(easy, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* for ALPN with a proxy */
    SET_OPTION(easy, BUFFERSIZE, (long)KIB);                     /* the least: it is not used */
    SET_OPTION(easy, SHARE, dial->pool);
    passage_attach(&dial->passage, easy);

    SET_OPTION(easy, DNS_CACHE_TIMEOUT, ADDRESS_SECONDS);
    SET_OPTION(easy, RESOLVER_START_FUNCTION, on_lookup);
    SET_OPTION(easy, RESOLVER_START_DATA, dial);
    SET_OPTION(easy, OPENSOCKETFUNCTION, on_address);
    SET_OPTION(easy, OPENSOCKETDATA, dial);

    SET_OPTION(easy, SSL_CTX_FUNCTION, on_proxy_handshake);
    SET_OPTION(easy, SSL_CTX_DATA, dial);
}

void dial_init(struct dial *dial, struct destination *destination,
               void (*on_end)(struct dial *dial, const struct outcome *failure))
{
    *dial = (struct dial){
        .transfer.on_end = on_run_end,
        .destination = destination,
        .on_end = on_end,
        .pool = curl_share_init(),
        .timer = timer_new(destination->base, on_timer, dial),
        .passage.rules = &destination->rules,
    };
    CHECK(curl_share_setopt(dial->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) == CURLSHE_OK);
    CHECK(curl_share_setopt(dial->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION) == CURLSHE_OK);
    driver_open(destination->driver, &dial->transfer);
    set_options(dial, dial->transfer.easy);
}

void dial_destroy(struct dial *dial)
{
    stop_awaiting(dial);
    dial_hang_up(dial);
    curl_easy_cleanup(dial->transfer.easy);
    CHECK(curl_share_cleanup(dial->pool) == CURLSHE_OK);
    timer_free(dial->timer);
}

void dial_start(struct dial *dial, micros deadline)
{
    dial->deadline = deadline;
    run(dial);
}

void dial_time_out(struct dial *dial)
{
    finish(dial, CURLE_OPERATION_TIMEDOUT);
}

/* A proxy may have a TLS of its own, which is libcurl's. */
static bool is_direct(const struct dial *dial)
{
    return dial->destination->rules.way == EGRESS_DIRECT;
}

static ssize_t as_system_call(CURLcode code, size_t size)
{
    errno = code == CURLE_AGAIN ? EAGAIN : ECONNRESET;
    return code == CURLE_OK ? (ssize_t)size : -1;
}

ssize_t dial_send(struct dial *dial, const char *data, size_t size, bool is_partial)
{
    if (is_direct(dial))
        return send(dial->socket, data, size, MSG_NOSIGNAL | (is_partial ? MSG_MORE : 0));
    CURLcode code = curl_easy_send(dial->transfer.easy, data, size, &size);
    return as_system_call(code, size);
}

ssize_t dial_receive(struct dial *dial, char *data, size_t room)
{
    if (is_direct(dial))
        return recv(dial->socket, data, room, 0);
    CURLcode code = curl_easy_recv(dial->transfer.easy, data, room, &room);
    return as_system_call(code, room);
}

bool dial_may_hold_input(const struct dial *dial)
{
    return !is_direct(dial);
}

void dial_hang_up(struct dial *dial)
{
    driver_stop(dial->destination->driver, &dial->transfer);
}

void dial_reject(struct dial *dial)
{
    passage_end(&dial->passage, false);
}
