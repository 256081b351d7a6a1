/* HTTP/2 against a server that does what no library's would on request. */
#include "support/posting.h"

#include <netinet/in.h>
#include <nghttp2/nghttp2.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"

#define BRIEF (50 * MILLISECOND)
#define FILLING (100 * KIB)

static struct puppet *puppet;

/* What the server does on HTTP/2 connections. Otherwise it answers each request with 204. */
static struct {
    atomic_bool is_deaf, speaks_http1;
    atomic_uint goaway_error; /* with which it meets any request, claiming to have seen none */
    atomic_int puts;
} server;

static ssize_t on_send(UNUSED nghttp2_session *session, const uint8_t *data, size_t size,
                       UNUSED int flags, void *tls)
{
    int sent = SSL_write(tls, data, (int)size);
    return sent > 0 ? sent : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_header(UNUSED nghttp2_session *session, UNUSED const nghttp2_frame *frame,
                     UNUSED const uint8_t *name, UNUSED size_t name_size, const uint8_t *value,
                     UNUSED size_t value_size, UNUSED uint8_t flags, UNUSED void *arg)
{
    server.puts += strcmp((const char *)value, "PUT") == 0;
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, UNUSED void *arg)
{
    static const nghttp2_nv status = {(uint8_t *)":status", (uint8_t *)"204", 7, 3, 0};
    if (frame->hd.stream_id == 0 || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    if (server.goaway_error)
        return nghttp2_session_terminate_session2(session, 0, server.goaway_error);
    return nghttp2_submit_response(session, frame->hd.stream_id, &status, 1, NULL);
}

/* Its windows are so large that only the socket holds a client back. */
static nghttp2_session *open_session(SSL *tls)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_session *session;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    CHECK(nghttp2_session_server_new(&session, callbacks, tls) == 0);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, INT32_MAX};
    nghttp2_submit_settings(session, 0, &window, 1);
    nghttp2_session_set_local_window_size(session, 0, 0, INT32_MAX);
    return session;
}

static void speak_http2(SSL *tls)
{
    nghttp2_session *session = open_session(tls);
    uint8_t data[16 * KIB];
    int size;
    while (nghttp2_session_send(session) == 0 && (size = SSL_read(tls, data, sizeof data)) > 0) {
        while (server.is_deaf)
            usleep(1000);
        if (nghttp2_session_mem_recv(session, data, (size_t)size) < 0)
            break;
    }
    nghttp2_session_del(session);
}

static void script_serve(struct puppet_connection *connection)
{
    const unsigned char *protocol;
    unsigned size;
    SSL_get0_alpn_selected(connection->tls, &protocol, &size);
    if (size == 0)
        script_answer(connection);
    else if (!server.speaks_http1)
        speak_http2(connection->tls);
    else if (puppet_write(connection, "HTTP/1.1 400 Bad Request\r\n\r\n"))
        puppet_read(connection);
}

static int choose_http2(UNUSED SSL *tls, const unsigned char **chosen, unsigned char *size,
                        const unsigned char *offer, UNUSED unsigned offer_size, UNUSED void *arg)
{
    *chosen = offer + 1;
    *size = offer[0];
    return *size == strlen("h2") ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static struct channel *serve(void)
{
    memset(&server, 0, sizeof server);
    SSL_CTX_set_alpn_select_cb(posting.trusted, choose_http2, NULL);
    return posting_serve(&puppet, posting.trusted, script_serve, REPLY_OK);
}

static void run_for(micros duration)
{
    micros end = clock_now() + duration;
    RUN_UNTIL(clock_now() >= end);
}

static int socket_to_puppet(void)
{
    for (int fd = 0;; fd++) {
        CHECK(fd < 1000);
        struct sockaddr_in peer = {0};
        if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.sin_family == AF_INET && ntohs(peer.sin_port) == puppet->port)
            return fd;
    }
}

/* Leaves the channel one connection, which takes no more while the server is deaf. */
static void fill_socket(struct channel *channel)
{
    const int small = 4 * KIB;
    CHECK(setsockopt(puppet->listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof small) == 0);
    assert_int_equal(posting_once(channel).status, 204);
    CHECK(setsockopt(socket_to_puppet(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small) == 0);
    server.is_deaf = true;

    static struct tally filler;
    struct request request = {.body = {.data = memory_zeroed(1, FILLING), .size = FILLING}};
    channel_post(channel, &request, HOUR, posting_count, &filler);
    RUN_UNTIL(channel_has_sent(channel, &filler));
}

static void post_held_back_past_its_deadline_is_no_attempt(UNUSED void **state)
{
    struct channel *channel = serve();
    fill_socket(channel);
    struct outcome outcome = posting_post(channel, BRIEF);
    server.is_deaf = false;
    posting_assert(outcome, OUTCOME_NOT_SENT, "not sent: it waited too long");
    assert_int_equal(puppet->opened, 1);
}

/* PUT is not among the headers that both sides know from the start. */
static void post_held_back_past_its_lease_leaves_compression_in_step(UNUSED void **state)
{
    struct channel *channel = serve();
    struct tally late = {0}, timely = {0};
    fill_socket(channel);
    struct request request = {.method = "PUT", .start_by = clock_now() + BRIEF};
    channel_post(channel, &request, HOUR, posting_count, &late);
    channel_post(channel, &(struct request){.method = "PUT"}, HOUR, posting_count, &timely);
    run_for(BRIEF);
    server.is_deaf = false;

    RUN_UNTIL(late.count + timely.count == 2);
    assert_int_equal(late.last.kind, OUTCOME_NOT_SENT);
    assert_string_equal(timely.last.reason, "HTTP 204");
    assert_int_equal(server.puts, 1);
    assert_int_equal(puppet->opened, 1);
}

static void refused_post_that_is_late_is_not_dialled_for(UNUSED void **state)
{
    struct channel *channel = serve();
    assert_int_equal(posting_once(channel).status, 204);
    server.is_deaf = true;
    server.goaway_error = NGHTTP2_INTERNAL_ERROR;
    struct tally tally = {0};
    struct request request = {.start_by = clock_now() + BRIEF};
    channel_post(channel, &request, HOUR, posting_count, &tally);
    run_for(BRIEF);
    server.is_deaf = false;

    RUN_UNTIL(tally.count == 1);
    assert_int_equal(tally.last.kind, OUTCOME_NOT_SENT);
    assert_int_equal(puppet->opened, 1);
}

static void error_over_large_headers_is_an_attempt(UNUSED void **state)
{
    struct channel *channel = serve();
    server.goaway_error = NGHTTP2_COMPRESSION_ERROR;
    assert_int_equal(posting_once(channel).kind, OUTCOME_DECLINED);

    char value[8 * KIB];
    memset(value, 'x', sizeof value);
    struct request request = {0};
    request_set_header(&request, "large", value, sizeof value);
    struct tally tally = {0};
    channel_post(channel, &request, HOUR, posting_count, &tally);
    RUN_UNTIL(tally.count == 1);
    posting_assert(tally.last, OUTCOME_RESET,
                   "connection reset or closed before a reply: COMPRESSION_ERROR");
}

static void endpoint_that_cannot_keep_to_its_choice_gets_http1(UNUSED void **state)
{
    struct channel *channel = serve();
    server.speaks_http1 = true;
    assert_string_equal(posting_once(channel).reason, "HTTP 204");
    assert_int_equal(puppet->requests, 1);

    channel = serve();
    server.goaway_error = NGHTTP2_INADEQUATE_SECURITY;
    assert_string_equal(posting_once(channel).reason, "HTTP 204");
    assert_int_equal(puppet->requests, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POSTING_TEST(post_held_back_past_its_deadline_is_no_attempt),
        POSTING_TEST(post_held_back_past_its_lease_leaves_compression_in_step),
        POSTING_TEST(refused_post_that_is_late_is_not_dialled_for),
        POSTING_TEST(error_over_large_headers_is_an_attempt),
        POSTING_TEST(endpoint_that_cannot_keep_to_its_choice_gets_http1),
    };
    return cmocka_run_group_tests(tests, posting_begin_group, posting_end_group);
}
