#include "push/line.h"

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

enum line_state {
    LINE_IDLE,
    LINE_STARTING,        /* nothing of the request is written */
    LINE_AWAITING_LOOKUP, /* another line's */
    LINE_LOOKUP_DONE,     /* the timer will start it again */
    LINE_LOOKUP_FAILED,   /* the timer will report `failure` */
    LINE_SENT,            /* the endpoint may have the request */
    LINE_BOUNCED,         /* its connection had closed before the request could arrive */
};

struct line {
    struct transfer transfer;
    struct endpoint *endpoint;
    void *owner;
    CURLSH *pool;
    struct timer *timer; /* the POST's deadline, or the next idle second */
    enum line_state state;
    micros deadline, idle_for;
    int local_error; /* an errno that kept it from making a socket */
    struct request request;
    struct curl_slist *headers; /* that the handle has been given for a request, or NULL */
    struct line *prev, *next;   /* in endpoint->awaiting_lookup */
    struct passage passage;
    struct reply reply;
    char first_error[CURL_ERROR_SIZE];
    struct outcome failure;
};

static void open_transfer(struct line *line);

/* With no value, a header that libcurl would add is left out. */
static struct curl_slist usual_headers[] = {
    {"Content-Type: application/json", &usual_headers[1]},
    {"User-Agent: Penstock/" PENSTOCK_VERSION, &usual_headers[2]},
    {"Expect:", NULL},
};

/* One block, which points into the request. */
static struct curl_slist *list_headers(const struct request *request)
{
    size_t count = 0;
    for (char *each = NULL; (each = request_next_header(request, each));)
        count++;
    struct curl_slist *list = memory_zeroed(count + 2, sizeof *list), *last = list;
    for (char *each = NULL; (each = request_next_header(request, each)); last++)
        *last = (struct curl_slist){each, last + 1};
    if (!request_find_header(request, "Content-Type")) {
        *last = (struct curl_slist){usual_headers[0].data, last + 1};
        last++;
    }
    *last = usual_headers[request_find_header(request, "User-Agent") ? 2 : 1];
    return list;
}

/* A run of plain POSTs leaves the handle as it is. */
static void shape_request(struct line *line, CURL *easy)
{
    struct request *request = &line->request;
    bool is_plain = !request->method && request->headers.size == 0 && request->target.size == 0;
    if (is_plain && !line->headers)
        return;
    free(line->headers);
    line->headers = is_plain ? NULL : list_headers(request);
    SET_OPTION(easy, HTTPHEADER, is_plain ? usual_headers : line->headers);
    SET_OPTION(easy, CUSTOMREQUEST, request->method);
    SET_OPTION(easy, REQUEST_TARGET,
               request->target.size > 0 ? buffer_text(&request->target) : NULL);
}

static void start(struct line *line)
{
    line->state = LINE_STARTING;
    line->local_error = 0;
    reply_reset(&line->reply, line->request.reply);

    CURL *easy = line->transfer.easy;
    passage_prepare(&line->passage, easy, line_is_connected(line));
    const struct buffer *body = &line->request.body;
    shape_request(line, easy);
    SET_OPTION(easy, POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
    SET_OPTION(easy, POSTFIELDS, body->data ? body->data : "");
    SET_OPTION(easy, DNS_CACHE_TIMEOUT, ADDRESS_SECONDS);

    micros left = line->deadline - clock_now();
    timer_set(line->timer, left);
    /* libcurl divides this among a host's addresses, so that a dead one leaves time for the next.
     */
    SET_OPTION(easy, CONNECTTIMEOUT_MS, (long)(MAX(left, 0) / MILLISECOND + 1));
    driver_start(line->endpoint->driver, &line->transfer);
}

static void stop_awaiting(struct line *line)
{
    if (!line->prev)
        return;
    DL_DELETE(line->endpoint->awaiting_lookup, line);
    line->prev = NULL;
}

static void become_idle(struct line *line)
{
    line->state = LINE_IDLE;
    line->idle_for = 0;
    timer_set(line->timer, SECOND);
}

/* The lines that waited go on from their timers, since this may be inside a libcurl callback. */
static void end_lookup(struct endpoint *endpoint, const struct outcome *failure)
{
    endpoint->looking_up = NULL;
    while (endpoint->awaiting_lookup) {
        struct line *line = endpoint->awaiting_lookup;
        stop_awaiting(line);
        line->state = failure ? LINE_LOOKUP_FAILED : LINE_LOOKUP_DONE;
        if (failure)
            line->failure = *failure;
        timer_soon(line->timer);
    }
}

static bool was_written(const struct line *line)
{
    return line->state == LINE_SENT || line->state == LINE_BOUNCED;
}

static struct outcome judge(const struct line *line, CURLcode code)
{
    if (line->reply.status)
        return reply_outcome(&line->reply);
    if (line->state == LINE_LOOKUP_FAILED)
        return line->failure;
    if (was_written(line))
        return failure_to_reply(code);
    if (code == CURLE_COULDNT_CONNECT && line->local_error)
        return outcome_failure(OUTCOME_NOT_SENT, strerror(line->local_error));
    if (code == CURLE_OPERATION_TIMEDOUT &&
        (line->state == LINE_AWAITING_LOOKUP || line->endpoint->looking_up == line))
        return outcome_failure(OUTCOME_UNKNOWN_HOST, "the look-up timed out");
    return passage_failure(&line->passage, line->transfer.easy, code);
}

static void finish(struct line *line, CURLcode code)
{
    struct outcome outcome = judge(line, code);
    passage_end(&line->passage, was_written(line));
    stop_awaiting(line);
    if (line->endpoint->looking_up == line)
        end_lookup(line->endpoint, &outcome);
    request_clear(&line->request);
    become_idle(line);
    line->endpoint->on_done(line->owner, &outcome);
}

static void on_timer(void *arg)
{
    struct line *line = arg;
    if (line->state == LINE_IDLE) {
        line->idle_for += SECOND;
        timer_set(line->timer, SECOND);
        line->endpoint->on_idle(line->owner, line->idle_for);
    } else if (line->state == LINE_LOOKUP_DONE) {
        start(line);
    } else {
        driver_stop(line->endpoint->driver, &line->transfer);
        finish(line, CURLE_OPERATION_TIMEDOUT);
    }
}

static void on_end(struct transfer *transfer, CURLcode code)
{
    struct line *line = CONTAINER_OF(transfer, struct line, transfer);
    struct endpoint *endpoint = line->endpoint;
    if (was_written(line) && line->reply.cost == 0) {
        /* libcurl 7.88 counts a handle's lost connections for life, and errs at the sixth. */
        driver_close(endpoint->driver, transfer);
        open_transfer(line);
    }
    if (line->state == LINE_AWAITING_LOOKUP && endpoint->looking_up)
        DL_APPEND(endpoint->awaiting_lookup, line);
    else if (line->state == LINE_AWAITING_LOOKUP || line->state == LINE_BOUNCED ||
             (line->state == LINE_STARTING && passage_goes_on(&line->passage, transfer->easy)))
        start(line);
    else
        finish(line, code);
}

static void on_stray_input(struct transfer *transfer)
{
    struct line *line = CONTAINER_OF(transfer, struct line, transfer);
    if (line->state == LINE_IDLE)
        line->endpoint->on_idle(line->owner, NEVER);
    else /* libcurl would take it for the reply to the POST that is about to start: bounce that */
        shutdown(transfer->socket, SHUT_RDWR);
}

static void on_closing(struct transfer *transfer)
{
    struct line *line = CONTAINER_OF(transfer, struct line, transfer);
    if (line->state == LINE_SENT && line->reply.cost == 0 &&
        failure_preceded_request(transfer->easy, transfer->socket, line->first_error))
        line->state = LINE_BOUNCED;
}

/* Runs when the host is not in the cache. Returns nonzero to end the run. */
static int on_lookup(UNUSED void *resolver, UNUSED void *reserved, void *arg)
{
    struct line *line = arg;
    if (line->state != LINE_STARTING)
        return 1;
    if (line->endpoint->looking_up) {
        line->state = LINE_AWAITING_LOOKUP;
        return 1;
    }
    line->endpoint->looking_up = line;
    return 0;
}

/* Runs for each address that is dialled. */
static curl_socket_t on_dial(void *arg, UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
    struct line *line = arg;
    if (line->endpoint->looking_up == line)
        end_lookup(line->endpoint, NULL);
    if (line->state != LINE_STARTING)
        return CURL_SOCKET_BAD; /* a resend */

    enum passage_verdict verdict = passage_admit(&line->passage, &address->addr);
    if (verdict == PASSAGE_START_OVER)
        line->state = LINE_BOUNCED;
    if (verdict != PASSAGE_DIAL)
        return CURL_SOCKET_BAD;

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0 && failure_is_local(errno))
        line->local_error = errno;
    return fd;
}

/* OpenSSL's read-ahead would save a system call per reply, but libcurl 7.88 does not see the
 * records that it holds back, and would wait for them on the socket. */
static CURLcode on_handshake(CURL *easy, void *context, void *arg)
{
    const struct line *line = arg;
    trust_apply(line->endpoint->trust, context);
    if (line->endpoint->identity && passage_has_arrived(&line->passage, easy))
        identity_apply(line->endpoint->identity, context);
    return CURLE_OK;
}

static int on_request(void *arg, UNUSED char *peer, UNUSED char *local, UNUSED int peer_port,
                      UNUSED int local_port)
{
    struct line *line = arg;
    if (line->state != LINE_STARTING)
        return CURL_PREREQFUNC_ABORT; /* a resend */
    line->state = LINE_SENT;
    /* Or libcurl would sweep its cache of every channel's addresses after each request. */
    if (line_is_connected(line))
        SET_OPTION(line->transfer.easy, DNS_CACHE_TIMEOUT, -1L);
    return CURL_PREREQFUNC_OK;
}

static void set_dial_options(struct line *line, CURL *easy)
{
    SET_OPTION(easy, SHARE, line->pool);
    SET_OPTION(easy, PROTOCOLS_STR, "http,https");
    passage_attach(&line->passage, easy);
    SET_OPTION(easy, MAXLIFETIME_CONN,
               CONNECTION_SECONDS + (long)(random_id() % CONNECTION_SECONDS_SPREAD));
    SET_OPTION(easy, RESOLVER_START_FUNCTION, on_lookup);
    SET_OPTION(easy, RESOLVER_START_DATA, line);
    SET_OPTION(easy, OPENSOCKETFUNCTION, on_dial);
    SET_OPTION(easy, OPENSOCKETDATA, line);

    SET_OPTION(easy, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2); /* or later */
    SET_OPTION(easy, CAINFO, NULL);
    SET_OPTION(easy, CAPATH, NULL);
    SET_OPTION(easy, SSL_CTX_FUNCTION, on_handshake);
    SET_OPTION(easy, SSL_CTX_DATA, line);
}

static void set_request_options(struct line *line, CURL *easy)
{
    SET_OPTION(easy, CURLU, line->endpoint->url);
    SET_OPTION(easy, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET_OPTION(easy, HTTPHEADER, usual_headers);
    SET_OPTION(easy, PREREQFUNCTION, on_request);
    SET_OPTION(easy, PREREQDATA, line);
    SET_OPTION(easy, BUFFERSIZE, (long)(4 * KIB)); /* allocated for each request */
    SET_OPTION(easy, ERRORBUFFER, line->first_error);
    reply_attach(&line->reply, easy);
}

static void open_transfer(struct line *line)
{
    line->transfer = (struct transfer){
        .on_end = on_end, .on_stray_input = on_stray_input, .on_closing = on_closing};
    driver_open(line->endpoint->driver, &line->transfer);
    set_dial_options(line, line->transfer.easy);
    set_request_options(line, line->transfer.easy);
}

struct line *line_new(struct endpoint *endpoint, void *owner)
{
    struct line *line = NEW(struct line);
    line->endpoint = endpoint;
    line->owner = owner;
    line->passage.rules = &endpoint->rules;
    line->timer = timer_new(endpoint->base, on_timer, line);
    line->pool = curl_share_init();
    CHECK(curl_share_setopt(line->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) == CURLSHE_OK);
    CHECK(curl_share_setopt(line->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION) == CURLSHE_OK);
    open_transfer(line);
    become_idle(line);
    return line;
}

void line_free(struct line *line)
{
    stop_awaiting(line);
    driver_close(line->endpoint->driver, &line->transfer);
    CHECK(curl_share_cleanup(line->pool) == CURLSHE_OK);
    timer_free(line->timer);
    request_clear(&line->request);
    free(line->headers);
    free(line);
}

bool line_is_connected(const struct line *line)
{
    return line->transfer.socket != CURL_SOCKET_BAD;
}

void line_post(struct line *line, struct request *request, micros timeout)
{
    CHECK(line->state == LINE_IDLE);
    line->request = *request;
    *request = (struct request){0};
    line->deadline = clock_now() + timeout;
    start(line);
}
