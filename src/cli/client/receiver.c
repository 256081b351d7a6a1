/* receiver.c - an endpoint to try subscriptions on: it prints what it gets, and fails on request.
 *
 * It is libevent's HTTP server, since the gateway's own answers only to the API's router. */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timer.h"
#include "cli/client/delivery.h"
#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/terminal/terminal.h"
#include "config/listen.h"

#define LARGEST_BODY (16 * MIB)
#define LARGEST_HEAD (256 * KIB)

struct receiver {
    struct session *session;
    struct event_base *base;
    uint64_t failure_status, fail_first, fail_percent, retry_after;
    micros delay;
    uint64_t requests;
    struct answer *waiting;
};

struct answer {
    struct receiver *receiver;
    struct evhttp_request *request;
    int status;
    struct timer *timer;
    struct answer *prev, *next;
};

static const struct {
    enum evhttp_cmd_type type;
    const char *name;
} methods[] = {
    {EVHTTP_REQ_POST, "POST"},   {EVHTTP_REQ_GET, "GET"},       {EVHTTP_REQ_PUT, "PUT"},
    {EVHTTP_REQ_PATCH, "PATCH"}, {EVHTTP_REQ_DELETE, "DELETE"},
};

static const char *method_of(const struct evhttp_request *request)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(methods) && methods[i].type != evhttp_request_get_command(request))
        i++;
    return methods[i].name;
}

/* Pub/Sub's envelope as it is. Any other body becomes the data of one. */
static json_object *read_delivery(struct evhttp_request *request)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(input);
    const char *body = size > 0 ? (char *)evbuffer_pullup(input, -1) : "";
    json_object *delivery = document_parse(body, size);
    if (document_at(delivery, "/message/messageId") && document_at(delivery, "/subscription")) {
        json_object_object_del(delivery, "headers");
        return delivery;
    }
    json_object_put(delivery);

    struct buffer wrapped = {0};
    buffer_add_text(&wrapped, "{\"message\":{\"data\":\"");
    text_add_base64(&wrapped, body, size);
    buffer_add_text(&wrapped, "\"}}");
    delivery = document_parse(wrapped.data, wrapped.size);
    buffer_clear(&wrapped);
    return delivery;
}

static json_object *read_headers(struct evhttp_request *request)
{
    json_object *headers = json_object_new_object();
    for (struct evkeyval *each = evhttp_request_get_input_headers(request)->tqh_first; each;
         each = each->next.tqe_next)
        json_object_object_add(headers, each->key, json_object_new_string(each->value));
    return headers;
}

static void print_request(struct session *session, struct evhttp_request *request, int status)
{
    const char *method = method_of(request), *path = evhttp_request_get_uri(request);
    json_object *delivery = read_delivery(request);
    json_object_object_add(delivery, "method", json_object_new_string(method));
    json_object_object_add(delivery, "path", json_object_new_string(path));
    json_object_object_add(delivery, "status", json_object_new_int(status));
    if (arguments_has(session->arguments, FLAG_HEADERS))
        json_object_object_add(delivery, "headers", read_headers(request));
    char *heading = memory_printf("%d %s %s", status, method, path);
    delivery_print(delivery, heading, session->wants_json);
    free(heading);
    json_object_put(delivery);
}

static void send_answer(void *arg)
{
    struct answer *answer = arg;
    struct receiver *receiver = answer->receiver;
    const char *retry_after = arguments_text(receiver->session->arguments, FLAG_RETRY_AFTER);
    if (answer->status >= 300) {
        struct evkeyvalq *headers = evhttp_request_get_output_headers(answer->request);
        evhttp_add_header(headers, "Content-Type", "text/plain");
        if (retry_after)
            evhttp_add_header(headers, "Retry-After", retry_after);
        if (answer->status != HTTP_NOTMODIFIED)
            evbuffer_add_printf(evhttp_request_get_output_buffer(answer->request),
                                "penstock receive was told to fail");
    }
    evhttp_send_reply(answer->request, answer->status, NULL, NULL);
    DL_DELETE(receiver->waiting, answer);
    timer_free(answer->timer);
    free(answer);
}

static void on_request(struct evhttp_request *request, void *arg)
{
    struct receiver *receiver = arg;
    bool fails =
        receiver->requests++ < receiver->fail_first || random_id() % 100 < receiver->fail_percent;
    struct answer *answer = NEW(struct answer);
    *answer = (struct answer){
        .receiver = receiver,
        .request = request,
        .status = fails ? (int)receiver->failure_status : HTTP_NOCONTENT,
        .timer = timer_new(receiver->base, send_answer, answer),
    };
    DL_APPEND(receiver->waiting, answer);
    print_request(receiver->session, request, answer->status);
    if (terminal_flush(&receiver->session->err))
        timer_set(answer->timer, receiver->delay);
    else
        event_base_loopbreak(receiver->base); /* what was not shown must not be acknowledged */
}

static bool read_plan(struct receiver *receiver)
{
    const struct arguments *arguments = receiver->session->arguments;
    struct error *err = &receiver->session->err;
    bool fails_some =
        arguments_has(arguments, FLAG_FAIL_FIRST) || arguments_has(arguments, FLAG_FAIL_PERCENT);
    bool fails_all = !fails_some && arguments_has(arguments, FLAG_STATUS);
    if (!fails_some && !fails_all && arguments_has(arguments, FLAG_RETRY_AFTER))
        return SESSION_REFUSE(receiver->session, "--retry-after needs failures: try --status 429");
    receiver->failure_status = HTTP_INTERNAL;
    receiver->fail_percent = fails_all ? 100 : 0;
    return arguments_number(arguments, FLAG_STATUS, 200, 599, &receiver->failure_status, err) &&
           arguments_number(arguments, FLAG_FAIL_FIRST, 0, UINT64_MAX, &receiver->fail_first,
                            err) &&
           arguments_number(arguments, FLAG_FAIL_PERCENT, 0, 100, &receiver->fail_percent, err) &&
           arguments_number(arguments, FLAG_RETRY_AFTER, 0, UINT64_MAX, &receiver->retry_after,
                            err) &&
           arguments_duration(arguments, FLAG_DELAY, &receiver->delay, err);
}

static bool start_listening(struct receiver *receiver, struct evhttp *http)
{
    struct session *session = receiver->session;
    const char *where = arguments_text(session->arguments, FLAG_LISTEN);
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size;
    if (!listen_parse(where, &storage, &size))
        return SESSION_REFUSE(session,
                              "--listen needs an address and a port, as in 127.0.0.1:8080");
    struct evconnlistener *listener = evconnlistener_new_bind(
        receiver->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE, SOMAXCONN, address,
        (int)size);
    if (!listener)
        return error_set(&session->err, STATUS_INTERNAL,
                         "cannot listen on %s: %s. --listen names another place", where,
                         strerror(errno));
    char port[NI_MAXSERV];
    CHECK(evhttp_bind_listener(http, listener));
    CHECK(getsockname(evconnlistener_get_fd(listener), address, &size) == 0);
    CHECK(getnameinfo(address, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) == 0);
    terminal_say(stderr, "Receiving on http://%.*s:%s/", (int)(strrchr(where, ':') - where), where,
                 port);
    return true;
}

static void on_signal(UNUSED evutil_socket_t signal, UNUSED short what, void *base)
{
    event_base_loopbreak(base);
}

bool receiver_run(struct session *session)
{
    struct receiver receiver = {.session = session};
    if (!read_plan(&receiver))
        return false;
    signal(SIGPIPE, SIG_IGN);
    struct event_base *base = receiver.base = timer_loop_new();
    struct evhttp *http = evhttp_new(base);
    struct event *interrupt = evsignal_new(base, SIGINT, on_signal, base);
    struct event *terminate = evsignal_new(base, SIGTERM, on_signal, base);
    CHECK(http && interrupt && terminate);
    CHECK(event_add(interrupt, NULL) == 0 && event_add(terminate, NULL) == 0);
    uint16_t allowed = 0;
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        allowed |= methods[i].type;
    evhttp_set_allowed_methods(http, allowed);
    evhttp_set_max_body_size(http, LARGEST_BODY);
    evhttp_set_max_headers_size(http, LARGEST_HEAD);
    evhttp_set_gencb(http, on_request, &receiver);

    if (start_listening(&receiver, http))
        event_base_dispatch(base);

    /* With the loop stopped these never leave, but libevent frees only what has been answered. */
    struct answer *answer, *next;
    DL_FOREACH_SAFE(receiver.waiting, answer, next)
        send_answer(answer);
    evhttp_free(http);
    event_free(interrupt);
    event_free(terminate);
    event_base_free(base);
    return session->err.status == STATUS_OK;
}
