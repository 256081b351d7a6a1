#include "push/link.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "push/driver.h"
#include "push/failure.h"
#include "push/reply.h"

/* These add up to under a minute, within which a changed DNS record is followed. The spread keeps
 * connections that were opened together from being renewed together. */
#define ADDRESS_SECONDS 10L
#define CONNECTION_SECONDS 40L
#define CONNECTION_SECONDS_SPREAD 8

enum link_state {
    LINK_IDLE,
    LINK_STARTING,        /* nothing of the request is written */
    LINK_AWAITING_LOOKUP, /* another link's */
    LINK_LOOKUP_DONE,     /* the timer will start it again */
    LINK_LOOKUP_FAILED,   /* the timer will report `failure` */
    LINK_SENT,            /* the endpoint may have the request */
    LINK_BOUNCED,         /* it was written to a connection that the endpoint had closed */
};

struct link {
    struct transfer transfer;
    struct endpoint *endpoint;
    void *owner;
    CURLSH *pool;
    struct timer *timer; /* the POST's deadline, or the next idle second */
    enum link_state state;
    micros deadline, idle_for;
    int local_error; /* an errno that kept it from making a socket */
    struct buffer body;
    struct link *prev, *next; /* in endpoint->awaiting_lookup */
    struct reply reply;
    char first_error[CURL_ERROR_SIZE];
    struct outcome failure;
};

static void start(struct link *link)
{
    link->state = LINK_STARTING;
    link->local_error = 0;
    reply_reset(&link->reply);
    SET_OPTION(link->transfer.easy, DNS_CACHE_TIMEOUT, ADDRESS_SECONDS);

    micros left = link->deadline - clock_now();
    timer_set(link->timer, left);
    /* libcurl divides this among a host's addresses, so that a dead one leaves time for the next.
     */
    SET_OPTION(link->transfer.easy, CONNECTTIMEOUT_MS, (long)(MAX(left, 0) / MILLISECOND + 1));
    driver_start(link->endpoint->driver, &link->transfer);
}

static void stop_awaiting(struct link *link)
{
    if (!link->prev)
        return;
    DL_DELETE(link->endpoint->awaiting_lookup, link);
    link->prev = NULL;
}

static void become_idle(struct link *link)
{
    link->state = LINK_IDLE;
    link->idle_for = 0;
    timer_set(link->timer, SECOND);
}

/* The links that waited go on from their timers, since this may be inside a libcurl callback. */
static void end_lookup(struct endpoint *endpoint, const struct outcome *failure)
{
    endpoint->looking_up = NULL;
    while (endpoint->awaiting_lookup) {
        struct link *link = endpoint->awaiting_lookup;
        stop_awaiting(link);
        link->state = failure ? LINK_LOOKUP_FAILED : LINK_LOOKUP_DONE;
        if (failure)
            link->failure = *failure;
        timer_soon(link->timer);
    }
}

static struct outcome judge(const struct link *link, CURLcode code)
{
    if (link->reply.status)
        return reply_outcome(&link->reply);
    if (link->state == LINK_LOOKUP_FAILED)
        return link->failure;
    if (link->state == LINK_SENT || link->state == LINK_BOUNCED)
        return failure_to_reply(code);
    if (code == CURLE_COULDNT_CONNECT && link->local_error)
        return outcome_failure(OUTCOME_NOT_SENT, strerror(link->local_error));
    if (code == CURLE_OPERATION_TIMEDOUT &&
        (link->state == LINK_AWAITING_LOOKUP || link->endpoint->looking_up == link))
        return outcome_failure(OUTCOME_UNKNOWN_HOST, "the look-up timed out");
    return failure_to_connect(link->transfer.easy, code);
}

static void finish(struct link *link, CURLcode code)
{
    struct outcome outcome = judge(link, code);
    stop_awaiting(link);
    if (link->endpoint->looking_up == link)
        end_lookup(link->endpoint, &outcome);
    buffer_clear(&link->body);
    become_idle(link);
    link->endpoint->on_done(link->owner, &outcome);
}

static void on_timer(void *arg)
{
    struct link *link = arg;
    if (link->state == LINK_IDLE) {
        link->idle_for += SECOND;
        timer_set(link->timer, SECOND);
        link->endpoint->on_idle(link->owner, link->idle_for);
    } else if (link->state == LINK_LOOKUP_DONE) {
        start(link);
    } else {
        driver_stop(link->endpoint->driver, &link->transfer);
        finish(link, CURLE_OPERATION_TIMEDOUT);
    }
}

static void on_end(struct transfer *transfer, CURLcode code)
{
    struct link *link = CONTAINER_OF(transfer, struct link, transfer);
    struct endpoint *endpoint = link->endpoint;
    if (link->state == LINK_AWAITING_LOOKUP && endpoint->looking_up)
        DL_APPEND(endpoint->awaiting_lookup, link);
    else if (link->state == LINK_AWAITING_LOOKUP || link->state == LINK_BOUNCED)
        start(link);
    else
        finish(link, code);
}

static void on_stray_input(struct transfer *transfer)
{
    struct link *link = CONTAINER_OF(transfer, struct link, transfer);
    if (link->state == LINK_IDLE)
        link->endpoint->on_idle(link->owner, NEVER);
    else /* libcurl would take it for the reply to the POST that is about to start: bounce that */
        shutdown(transfer->socket, SHUT_RDWR);
}

static void on_closing(struct transfer *transfer)
{
    struct link *link = CONTAINER_OF(transfer, struct link, transfer);
    if (link->state == LINK_SENT && link->reply.cost == 0 &&
        failure_preceded_request(transfer->easy, transfer->socket, link->first_error))
        link->state = LINK_BOUNCED;
}

/* Runs when the host is not in the cache. Returns nonzero to end the run. */
static int on_lookup(UNUSED void *resolver, UNUSED void *reserved, void *arg)
{
    struct link *link = arg;
    if (link->state != LINK_STARTING)
        return 1;
    if (link->endpoint->looking_up) {
        link->state = LINK_AWAITING_LOOKUP;
        return 1;
    }
    link->endpoint->looking_up = link;
    return 0;
}

/* Runs for each address that is dialled. */
static curl_socket_t on_dial(void *arg, UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
    struct link *link = arg;
    if (link->endpoint->looking_up == link)
        end_lookup(link->endpoint, NULL);
    if (link->state != LINK_STARTING)
        return CURL_SOCKET_BAD; /* a resend */

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0 && failure_is_local(errno))
        link->local_error = errno;
    return fd;
}

static CURLcode on_handshake(UNUSED CURL *easy, void *context, void *trust)
{
    trust_apply(trust, context);
    return CURLE_OK;
}

static int on_request(void *arg, UNUSED char *peer, UNUSED char *local, UNUSED int peer_port,
                      UNUSED int local_port)
{
    struct link *link = arg;
    CHECK(link->state == LINK_STARTING); /* a resend needs a dial, which is refused */
    link->state = LINK_SENT;
    /* Or libcurl would sweep its cache of every channel's addresses after each request. */
    if (link_is_connected(link))
        SET_OPTION(link->transfer.easy, DNS_CACHE_TIMEOUT, -1L);
    return CURL_PREREQFUNC_OK;
}

static void set_dial_options(struct link *link, CURL *easy)
{
    SET_OPTION(easy, SHARE, link->pool);
    SET_OPTION(easy, PROTOCOLS_STR, "http,https");
    SET_OPTION(easy, PROXY, ""); /* whatever the environment says */
    SET_OPTION(easy, NOPROXY, "");
    SET_OPTION(easy, MAXLIFETIME_CONN,
               CONNECTION_SECONDS + (long)(random_id() % CONNECTION_SECONDS_SPREAD));
    SET_OPTION(easy, RESOLVER_START_FUNCTION, on_lookup);
    SET_OPTION(easy, RESOLVER_START_DATA, link);
    SET_OPTION(easy, OPENSOCKETFUNCTION, on_dial);
    SET_OPTION(easy, OPENSOCKETDATA, link);

    SET_OPTION(easy, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2); /* or later */
    SET_OPTION(easy, CAINFO, NULL);
    SET_OPTION(easy, CAPATH, NULL);
    SET_OPTION(easy, SSL_CTX_FUNCTION, on_handshake);
    SET_OPTION(easy, SSL_CTX_DATA, link->endpoint->trust);
}

static void set_request_options(struct link *link, CURL *easy)
{
    /* With no value, a header that libcurl would add is left out. */
    static struct curl_slist headers[] = {
        {"Content-Type: application/json", &headers[1]},
        {"User-Agent: Penstock/" PENSTOCK_VERSION, &headers[2]},
        {"Expect:", NULL},
    };
    SET_OPTION(easy, URL, link->endpoint->url);
    SET_OPTION(easy, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET_OPTION(easy, HTTPHEADER, headers);
    SET_OPTION(easy, PREREQFUNCTION, on_request);
    SET_OPTION(easy, PREREQDATA, link);
    SET_OPTION(easy, ERRORBUFFER, link->first_error);
    reply_attach(&link->reply, easy);
}

struct link *link_new(struct endpoint *endpoint, void *owner)
{
    struct link *link = NEW(struct link);
    link->endpoint = endpoint;
    link->owner = owner;
    link->timer = timer_new(endpoint->base, on_timer, link);
    link->pool = curl_share_init();
    CHECK(curl_share_setopt(link->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) == CURLSHE_OK);
    link->transfer = (struct transfer){
        .on_end = on_end, .on_stray_input = on_stray_input, .on_closing = on_closing};
    driver_open(endpoint->driver, &link->transfer);
    set_dial_options(link, link->transfer.easy);
    set_request_options(link, link->transfer.easy);
    become_idle(link);
    return link;
}

void link_free(struct link *link)
{
    stop_awaiting(link);
    driver_close(link->endpoint->driver, &link->transfer);
    CHECK(curl_share_cleanup(link->pool) == CURLSHE_OK);
    timer_free(link->timer);
    buffer_clear(&link->body);
    free(link);
}

bool link_is_connected(const struct link *link)
{
    return link->transfer.socket != CURL_SOCKET_BAD;
}

void link_post(struct link *link, struct buffer *body, micros timeout)
{
    CHECK(link->state == LINK_IDLE);
    link->body = *body;
    *body = (struct buffer){0};

    CURL *easy = link->transfer.easy;
    SET_OPTION(easy, POSTFIELDSIZE_LARGE, (curl_off_t)link->body.size);
    SET_OPTION(easy, POSTFIELDS, link->body.data ? link->body.data : "");
    link->deadline = clock_now() + timeout;
    start(link);
}
