/* The server over a socket pair, with handlers that the test ends when it chooses. */
#include "http/server.h"

#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/api.h"
#include "base/buffer.h"
#include "model/requests.pb-c.h"
#include "queue/metering.h"
#include "support/unit.h"

#define HEAD(verb, id) verb " /v1/things/" id " HTTP/1.1\r\nHost: localhost\r\n"

/* The preface, empty SETTINGS, and a stream of /s/Stream that has sent one empty message. */
static const char grpc_stream[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
                                  "\0\0\0\4\0\0\0\0\0"
                                  "\0\0\x2a\1\4\0\0\0\1\x83\x86\4\11/s/Stream\1\11localhost"
                                  "\x5f\20application/grpc"
                                  "\0\0\5\0\0\0\0\0\1\0\0\0\0\0";

static struct fixture {
    struct event_base *base;
    struct meter meter;
    struct metering metering;
    struct queue queue;
    struct api api;
    struct server *server;
    int client;
    struct buffer received;
    struct call *held;
    int cancels;
    bool closed, drained;
} test;

static void echo(struct call *call)
{
    call_reply(call, call->request);
}

static void on_cancelled(UNUSED void *arg)
{
    test.cancels++;
}

static void hold(struct call *call)
{
    static const struct call_watcher watcher = {.cancelled = on_cancelled};
    call->watcher = &watcher;
    assert_null(test.held);
    test.held = call;
}

static void release_held(void)
{
    struct call *call = test.held;
    test.held = NULL;
    echo(call);
}

static const struct method methods[] = {
    {NULL, "Echo", "PUT things/{}", &list_request__descriptor, echo, false, .audit = AUDIT_NONE},
    {NULL, "Hold", "GET things/{}", &name_request__descriptor, hold, false, .audit = AUDIT_NONE},
    {"s", "Stream", NULL, &list_request__descriptor, hold, true, .audit = AUDIT_NONE},
    {0},
};

static void connect_client(void)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    server_adopt(test.server, pair[0]);
    test.client = pair[1];
    test.received.size = 0;
    test.closed = false;
}

static int set_up(UNUSED void **state)
{
    test = (struct fixture){.base = event_base_new()};
    test.metering.gateway = &test.meter;
    test.queue.metering = &test.metering;
    test.api.queue = &test.queue;
    test.server =
        server_new(test.base, &(struct router_options){.methods = methods, .api = &test.api});
    connect_client();
    return 0;
}

static int tear_down(UNUSED void **state)
{
    close(test.client);
    server_free(test.server);
    meter_clear(&test.meter);
    event_base_free(test.base);
    buffer_clear(&test.received);
    return 0;
}

/* Runs the server until it has nothing to do, and returns all that the client has got. */
static const char *settle(void)
{
    ssize_t size;
    do {
        event_base_loop(test.base, EVLOOP_NONBLOCK);
        size = read(test.client, buffer_reserve(&test.received, 64 * KIB), 64 * KIB);
        test.received.size += (size_t)MAX(size, 0);
    } while (size > 0);
    test.closed = size == 0;
    return buffer_text(&test.received);
}

static const char *send_bytes(const char *data, size_t size)
{
    assert_int_equal(write(test.client, data, size), size);
    return settle();
}

static const char *send_text(const char *text)
{
    return send_bytes(text, strlen(text));
}

static void a_pipeline_gets_the_same_answers_however_it_is_cut(UNUSED void **state)
{
    static const char requests[] =
        HEAD("PUT", "a") "Content-Length: 14\r\n\r\n{\"pageSize\":1}"                   //
                         "HEAD /healthz HTTP/1.1\r\nEmpty:\r\nHost: localhost \r\n\r\n" //
        HEAD("PUT", "b?pageToken=x") "Transfer-Encoding: chunked\r\n\r\n"
                                     "1\r\n{\r\n1\r\n}\r\n0\r\nHost: trailer\r\n\r\n";
    struct buffer whole = {0};
    buffer_add_text(&whole, send_text(requests));
    assert_non_null(strstr(buffer_text(&whole), "{\"parent\":\"things/a\",\"pageSize\":1}"));
    assert_non_null(strstr(whole.data, "content-length: 3\r\n\r\nHTTP/1.1 200"));
    assert_non_null(strstr(whole.data, "{\"parent\":\"things/b\",\"pageToken\":\"x\"}"));

    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        test.received.size = 0;
        for (size_t at = 0, size; at < strlen(requests); at += size) {
            size = 1 + seeded_below(&seed, MIN(strlen(requests) - at, 30));
            send_bytes(requests + at, size);
        }
        assert_string_equal(settle(), whole.data);
    }
    buffer_clear(&whole);
}

static void a_pipeline_waits_for_a_slow_call(UNUSED void **state)
{
    assert_string_equal(send_text(HEAD("GET", "slow") "\r\n" HEAD("PUT", "quick") "\r\n"), "");
    release_held();
    const char *slow = strstr(settle(), "things/slow");
    assert_non_null(slow);
    assert_non_null(strstr(slow, "things/quick"));
}

static void a_call_outlives_its_client(UNUSED void **state)
{
    send_text(HEAD("GET", "a") "\r\n");
    shutdown(test.client, SHUT_WR);
    settle();
    assert_int_equal(test.cancels, 1);
    assert_true(test.held->cancelled);
    release_held();
}

static void a_stream_outlives_its_server(UNUSED void **state)
{
    send_bytes(grpc_stream, sizeof grpc_stream - 1);
    assert_true(call_has_room(test.held));
    server_free(test.server);
    test.server = NULL;
    assert_int_equal(test.cancels, 1);
    assert_false(call_has_room(test.held));
    call_send(test.held, test.held->request);
    release_held();
}

static void a_stream_that_is_not_read_runs_out_of_room(UNUSED void **state)
{
    send_bytes(grpc_stream, sizeof grpc_stream - 1);
    static char token[10 * KIB];
    memset(token, 'x', sizeof token - 1);
    ListRequest reply = LIST_REQUEST__INIT;
    reply.page_token = token;
    for (size_t sent = 0; call_has_room(test.held); sent += sizeof token) {
        assert_true(sent < 512 * KIB);
        call_send(test.held, &reply);
        settle();
    }

    static const char more_window[] = "\0\0\4\10\0\0\0\0\0\0\20\0\0"
                                      "\0\0\4\10\0\0\0\0\1\0\20\0\0";
    send_bytes(more_window, sizeof more_window - 1);
    assert_true(call_has_room(test.held));
    release_held();
}

static void on_drained(UNUSED void *arg)
{
    test.drained = true;
}

static void draining_finishes_the_call_in_progress(UNUSED void **state)
{
    send_text(HEAD("GET", "a") "\r\n");
    server_drain(test.server, on_drained, NULL);
    settle();
    assert_false(test.closed || test.drained);

    release_held();
    assert_non_null(strstr(settle(), "connection: close\r\n\r\n{\"name\":\"things/a\"}"));
    assert_true(test.closed);
    shutdown(test.client, SHUT_WR);
    settle();
    assert_true(test.drained);
}

static void draining_refuses_a_call_that_had_not_begun(UNUSED void **state)
{
    send_text(HEAD("PUT", "a"));
    server_drain(test.server, on_drained, NULL);
    assert_non_null(strstr(send_text("\r\n"), "UNAVAILABLE"));
}

static void a_connection_past_the_limit_is_closed(UNUSED void **state)
{
    enum {
        LIMIT = 10000
    };
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_cur < LIMIT + 100 || setrlimit(RLIMIT_NOFILE, &files) != 0)
        skip();

    int silent[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, silent), 0);
    for (int count = 1; count < LIMIT - 1; count++)
        server_adopt(test.server, dup(silent[0]));
    int first = test.client;
    connect_client();
    assert_non_null(strstr(send_text(HEAD("PUT", "a") "\r\n"), "HTTP/1.1 200"));

    int last = test.client;
    connect_client();
    settle();
    assert_true(test.closed);
    close(test.client);
    close(last);
    settle();
    connect_client();
    assert_non_null(strstr(send_text(HEAD("PUT", "a") "\r\n"), "HTTP/1.1 200"));
    close(first);
    close(silent[0]);
    close(silent[1]);
}

/* Sanitizers do most of the judging. */
static void damaged_input_harms_only_its_own_connection(UNUSED void **state)
{
    static const char rest[] =
        HEAD("PUT", "a%25?pageToken=%41") "Transfer-Encoding: chunked\r\n\r\n"
                                          "2\r\n{}\r\n0\r\n\r\n";
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        char input[MAX(sizeof rest, sizeof grpc_stream)];
        size_t size = (round % 2 ? sizeof rest : sizeof grpc_stream) - 1;
        memcpy(input, round % 2 ? rest : grpc_stream, size);
        for (uint64_t faults = 1 + seeded_below(&seed, 3); faults > 0; faults--)
            input[seeded_below(&seed, size)] = (char)seeded_next(&seed);
        send_bytes(input, size);
        close(test.client);
        connect_client();
        settle();
        if (test.held)
            release_held();
    }
    assert_non_null(strstr(send_text(HEAD("PUT", "a") "\r\n"), "HTTP/1.1 200"));
}

#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        SERVER_TEST(a_pipeline_gets_the_same_answers_however_it_is_cut),
        SERVER_TEST(a_pipeline_waits_for_a_slow_call),
        SERVER_TEST(a_call_outlives_its_client),
        SERVER_TEST(a_stream_outlives_its_server),
        SERVER_TEST(a_stream_that_is_not_read_runs_out_of_room),
        SERVER_TEST(draining_finishes_the_call_in_progress),
        SERVER_TEST(draining_refuses_a_call_that_had_not_begun),
        SERVER_TEST(a_connection_past_the_limit_is_closed),
        SERVER_TEST(damaged_input_harms_only_its_own_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
