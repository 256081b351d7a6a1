#include "push/line.h"

#include <event2/event.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "push/dial.h"
#include "push/failure.h"
#include "push/reply.h"

/* The spread keeps connections that were opened together from being renewed together. */
#define LIFETIME (40 * SECOND)
#define LIFETIME_SPREAD (8 * SECOND)

#define TLS_RECORD_SIZE (16 * KIB)

enum line_state {
    LINE_IDLE,
    LINE_STARTING, /* waits for the loop to poll, which finds a connection that has closed */
    LINE_DIALLING,
    LINE_SENDING, /* from here on, the endpoint may have the request */
};

struct line {
    struct dial dial;
    void *owner;
    struct timer *timer; /* the start, the deadline, or the next idle second */
    enum line_state state;
    micros deadline, idle_for;

    struct event *readable, *writable; /* NULL unless connected */
    micros retires_at;
    bool is_reused;

    struct request request;
    struct buffer first_record; /* the head, and as much of the body as fits beside it */
    size_t head_size, size, written;
    bool is_unloaded, is_answered;
    struct reply reply;
};

static void hang_up(struct line *line)
{
    if (!line->readable)
        return;
    event_free(line->readable);
    event_free(line->writable);
    line->readable = line->writable = NULL;
    dial_hang_up(&line->dial);
}

static void become_idle(struct line *line)
{
    request_clear(&line->request);
    buffer_clear(&line->first_record);
    line->state = LINE_IDLE;
    line->idle_for = 0;
    timer_set(line->timer, SECOND);
}

static void finish(struct line *line, const struct outcome *outcome)
{
    become_idle(line);
    line->dial.destination->on_done(line->owner, outcome);
}

static size_t unwritten(const struct line *line)
{
    return line->size - line->written;
}

/* Some endpoints ack first and read afterwards, so an ack is not the end while some is unwritten.
 */
static bool is_acked_early(const struct line *line)
{
    return line->reply.status / 100 == 2 && unwritten(line) > 0;
}

/* It is we who give up, so the endpoint will never have all that it acked. */
static void forget_early_ack(struct line *line)
{
    if (is_acked_early(line))
        line->reply.status = 0;
}

/* A final status counts, whatever became of the rest. Without one, the outcome is `otherwise`. */
static void end_exchange(struct line *line, enum outcome_kind otherwise)
{
    if (!line->reply.leaves_connection_usable || unwritten(line) > 0)
        hang_up(line);
    line->is_reused = true;
    struct outcome outcome =
        line->reply.status ? reply_outcome(&line->reply) : outcome_failure(otherwise, NULL);
    finish(line, &outcome);
}

/* An endpoint that hangs should not keep memory from the others. */
static void unload(struct line *line)
{
    struct request *request = &line->request;
    if (!request->on_unloaded || line->size <= TLS_RECORD_SIZE)
        return;
    line->is_unloaded = true;
    buffer_clear(&request->body);
    buffer_clear(&line->first_record);
    request->on_unloaded(request->arg);
}

/* A write that fails is left for a read to explain: the endpoint may have answered early. */
static void write_request(struct line *line)
{
    while (unwritten(line) > 0) {
        const struct buffer *first = &line->first_record;
        bool is_first = line->written < first->size;
        const char *data = is_first ? first->data + line->written
                                    : line->request.body.data + (line->written - line->head_size);
        size_t size =
            is_first ? first->size - line->written : MIN(unwritten(line), TLS_RECORD_SIZE);
        CURLcode code = curl_easy_send(line->dial.transfer.easy, data, size, &size);
        if (code == CURLE_AGAIN)
            event_add(line->writable, NULL);
        if (code != CURLE_OK)
            return;
        line->written += size;
    }
    unload(line);
}

static void start_sending(struct line *line)
{
    const struct destination *destination = line->dial.destination;
    const struct buffer *body = &line->request.body;
    struct buffer *first = &line->first_record;
    first->size = 0;
    buffer_reserve(first, MIN(body->size + KIB / 2, TLS_RECORD_SIZE));
    request_write_head(&line->request, destination->host, destination->target, first);
    line->head_size = first->size;
    buffer_add(first, body->data,
               MIN(body->size, TLS_RECORD_SIZE - MIN(first->size, TLS_RECORD_SIZE)));

    line->state = LINE_SENDING;
    line->size = line->head_size + body->size;
    line->written = 0;
    line->is_unloaded = line->is_answered = false;
    reply_reset(&line->reply, line->request.reply);
    write_request(line);
}

static void redial(struct line *line)
{
    hang_up(line);
    line->state = LINE_DIALLING;
    dial_start(&line->dial, line->deadline);
}

static void on_closed(struct line *line, bool is_orderly)
{
    bool bounced = line->is_reused && line->reply.size == 0 && is_orderly &&
                   failure_preceded_request(event_get_fd(line->readable), line->written);
    if (bounced && !line->is_unloaded)
        redial(line);
    else
        end_exchange(line, bounced ? OUTCOME_NOT_SENT : OUTCOME_RESET);
}

/* Bytes or a close with no request out would be taken for the next one's reply. */
static void on_stray_input(struct line *line)
{
    hang_up(line);
    if (line->state == LINE_IDLE)
        line->dial.destination->on_idle(line->owner, NEVER);
}

/* Returns true if the exchange is over. */
static bool take_reply(struct line *line, const char *data, size_t size)
{
    if (line->is_answered) { /* so these bytes are too many, and cannot all be waited out */
        forget_early_ack(line);
        return true;
    }
    line->is_answered = reply_read(&line->reply, data, size);
    return line->is_answered && !is_acked_early(line);
}

static void on_readable(UNUSED evutil_socket_t socket, UNUSED short events, void *arg)
{
    struct line *line = arg;
    char data[TLS_RECORD_SIZE]; /* so that nothing stays behind in OpenSSL, unseen by the loop */
    size_t size;
    CURLcode code;
    while ((code = curl_easy_recv(line->dial.transfer.easy, data, sizeof data, &size)) !=
           CURLE_AGAIN) {
        if (line->state != LINE_SENDING)
            on_stray_input(line);
        else if (code != CURLE_OK || size == 0)
            on_closed(line, code == CURLE_OK);
        else if (take_reply(line, data, size))
            end_exchange(line, OUTCOME_MALFORMED);
        else
            continue;
        return;
    }
}

static void on_writable(UNUSED evutil_socket_t socket, UNUSED short events, void *arg)
{
    struct line *line = arg;
    write_request(line);
    if (line->is_answered && unwritten(line) == 0)
        end_exchange(line, OUTCOME_MALFORMED);
}

static void on_dialled(struct dial *dial, const struct outcome *failure)
{
    struct line *line = CONTAINER_OF(dial, struct line, dial);
    if (failure) {
        finish(line, failure);
        return;
    }
    struct event_base *base = dial->destination->base;
    curl_socket_t socket = dial_socket(dial);
    line->readable = event_new(base, socket, EV_READ | EV_PERSIST, on_readable, line);
    line->writable = event_new(base, socket, EV_WRITE, on_writable, line);
    CHECK(line->readable && line->writable);
    event_add(line->readable, NULL); /* if the kernel refuses, the deadline ends the POST */
    line->retires_at = clock_now() + LIFETIME + (micros)(random_id() % LIFETIME_SPREAD);
    line->is_reused = false;
    start_sending(line);
}

static void start(struct line *line)
{
    micros now = clock_now();
    timer_set(line->timer, line->deadline - now);
    if (line_is_connected(line) && now < line->retires_at)
        start_sending(line);
    else
        redial(line);
}

static void on_timer(void *arg)
{
    struct line *line = arg;
    switch (line->state) {
    case LINE_IDLE:
        line->idle_for += SECOND;
        timer_set(line->timer, SECOND);
        line->dial.destination->on_idle(line->owner, line->idle_for);
        break;
    case LINE_STARTING:
        start(line);
        break;
    case LINE_DIALLING:
        dial_time_out(&line->dial);
        break;
    case LINE_SENDING:
        forget_early_ack(line);
        end_exchange(line, OUTCOME_TIMED_OUT);
        break;
    }
}

struct line *line_new(struct destination *destination, void *owner)
{
    struct line *line = NEW(struct line);
    line->owner = owner;
    line->timer = timer_new(destination->base, on_timer, line);
    dial_init(&line->dial, destination, on_dialled);
    become_idle(line);
    return line;
}

void line_free(struct line *line)
{
    hang_up(line);
    dial_destroy(&line->dial);
    timer_free(line->timer);
    request_clear(&line->request);
    buffer_clear(&line->first_record);
    free(line);
}

bool line_is_connected(const struct line *line)
{
    return line->readable != NULL;
}

bool line_has_sent(const struct line *line)
{
    return line->state == LINE_SENDING;
}

void line_post(struct line *line, struct request *request, micros timeout)
{
    CHECK(line->state == LINE_IDLE);
    line->request = *request;
    *request = (struct request){0};
    line->deadline = clock_now() + timeout;
    line->state = LINE_STARTING;
    timer_set(line->timer, 0);
}
