/* What the sender writes, and what it makes of each thing that an endpoint can do. */
#include "support/posting.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define BRIEF (300 * MILLISECOND)

static struct puppet *puppet;

static void assert_reset(struct outcome outcome)
{
    posting_assert(outcome, OUTCOME_RESET, "connection reset or closed before a reply");
}

static struct buffer captured;

static void script_capture(struct puppet_connection *connection)
{
    while (puppet_read(connection)) {
        buffer_add(&captured, connection->request.data, connection->request.size);
        puppet_write(connection, REPLY_OK);
    }
}

static void request_arrives_byte_for_byte(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_capture, NULL);
    static const size_t sizes[] = {0, 1, 16 * KIB, 64 * KIB - 1, 64 * KIB, 10 * MIB};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct buffer body = {0}, expected = {0};
        buffer_printf(&expected,
                      "POST /push?token=hunter2 HTTP/1.1\r\nHost: localhost:%d\r\nAccept: */*\r\n"
                      "Content-Type: application/json\r\nUser-Agent: Penstock/" PENSTOCK_VERSION
                      "\r\nContent-Length: %zu\r\n\r\n",
                      puppet->port, sizes[i]);
        for (; body.size < sizes[i]; body.size++)
            *buffer_reserve(&body, 1) = (char)seeded_next(&seed);
        if (body.size)
            buffer_add(&expected, body.data, body.size);

        struct tally tally = {0};
        channel_post(channel, &(struct request){.body = body}, POSTING_PATIENCE, posting_count,
                     &tally);
        RUN_UNTIL(tally.count == 1);
        posting_assert(tally.last, OUTCOME_REPLIED, "HTTP 204");
        assert_int_equal(captured.size, expected.size);
        assert_true(memcmp(captured.data, expected.data, expected.size) == 0);
        buffer_clear(&captured);
        buffer_clear(&expected);
    }
    assert_int_equal(puppet->opened, 1);
}

static void replies_are_read(UNUSED void **state)
{
    static const struct {
        const char *reply;
        int status;
        micros retry_after;
        const char *excerpt;
    } cases[] = {
        {"HTTP/1.0 200 OK\r\n\r\nuntil the end", 200, 0, "until the end"},
        {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Made\r\n\r\n", 201, 0, ""},
        {"HTTP/1.1 302 Found\r\nLocation: /login\r\nContent-Length: 0\r\n\r\n", 302, 0, ""},
        {"HTTP/1.1 401 No\r\nWWW-Authenticate: Negotiate\r\n\r\n", 401, 0, ""},
        {"HTTP/1.1 417 No\r\n\r\n", 417, 0, ""},
        {"HTTP/1.1 429 Slow\r\nretry-after:  7 \r\n\r\nlater", 429, 7 * SECOND, "later"},
        {"HTTP/1.1 500 Oops\r\nRetry-After: 7\r\n\r\n", 500, 0, ""},
        {"HTTP/1.1 103 Hint\r\nRetry-After: 7\r\n\r\nHTTP/1.1 503 Busy\r\n\r\n", 503, 0, ""},
        {"HTTP/1.1 503 Busy\r\nRetry-After: Sun, 06 Nov 1994 08:50:37 GMT\r\n"
         "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n\r\n",
         503, MINUTE, ""},
        {"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ncut", 200, 0, "cut"},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\njunk\r\n", 200, 0, "ok"},
        {"HTTP/1.1 200 OK\r\nContent-Len", 200, 0, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome =
            posting_once(posting_serve(&puppet, NULL, script_answer_once, cases[i].reply));
        assert_int_equal(outcome.status, cases[i].status);
        assert_int_equal(outcome.kind, OUTCOME_REPLIED);
        assert_int_equal(outcome.retry_after, cases[i].retry_after);
        assert_int_equal(outcome.excerpt_size, strlen(cases[i].excerpt));
        assert_memory_equal(outcome.excerpt, cases[i].excerpt, outcome.excerpt_size);
        assert_int_equal(puppet->requests, 1);
    }
}

/* Each line of the text is a TLS record of its own, and all arrive together. */
static void script_many_records(struct puppet_connection *connection)
{
    while (puppet_read(connection)) {
        setsockopt(connection->socket, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
        for (const char *line = connection->puppet->text; *line; line = strchr(line, '\n') + 1)
            SSL_write(connection->tls, line, (int)strcspn(line, "\n") + 1);
        setsockopt(connection->socket, IPPROTO_TCP, TCP_CORK, &(int){0}, sizeof(int));
    }
}

static void reply_in_many_records_is_read_to_its_end(UNUSED void **state)
{
    struct channel *channel =
        posting_serve(&puppet, posting.trusted, script_many_records,
                      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n");
    for (int i = 0; i < 20; i++)
        assert_int_equal(posting_once(channel).excerpt_size, 2);
    assert_int_equal(puppet->opened, 1);
}

static void odd_replies_leave_the_channel_usable(UNUSED void **state)
{
    static const char *const replies[] = {
        "HTTP/1.1 200\nContent-Length: 2\n\nok",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok and more",
        "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\nHTTP/1.1 500 Extra\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\nContent-Length: 2\r\n\r\nok",
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct channel *channel =
            posting_serve(&puppet, posting.trusted, script_answer, replies[i]);
        for (int round = 1; round <= 2; round++) {
            posting_assert(posting_post(channel, SECOND), OUTCOME_REPLIED, "HTTP 200");
            assert_int_equal(puppet->requests, round);
        }
    }
}

static void reply_with_no_body_ends_at_its_head(UNUSED void **state)
{
    static const char *const replies[] = {
        "HTTP/1.1 204 None\r\nContent-Length: 5\r\n\r\n",
        "HTTP/1.1 204 None\r\nTransfer-Encoding: chunked\r\n\r\n",
        "HTTP/1.0 100 Continue\r\n\r\nHTTP/1.0 204 None\r\n\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        assert_int_equal(
            posting_post(posting_serve(&puppet, NULL, script_answer, replies[i]), HOUR).status,
            204);
}

static atomic_bool may_read;

static void script_ack_first(struct puppet_connection *connection)
{
    struct pollfd client = {connection->socket, POLLIN, 0};
    poll(&client, 1, -1);
    puppet_write(connection, REPLY_OK);
    while (!may_read)
        sched_yield();
    puppet_read(connection);
}

static void early_ack_waits_for_the_whole_body(UNUSED void **state)
{
    for (int reads = 0; reads <= 1; reads++) {
        may_read = reads;
        struct channel *channel = posting_serve(&puppet, NULL, script_ack_first, NULL);
        struct buffer body = {0};
        body.size = 32 * MIB; /* more than the sockets can hold */
        body.data = calloc(1, body.capacity = body.size);
        struct tally tally = {0};
        channel_post(channel, &(struct request){.body = body}, reads ? POSTING_PATIENCE : BRIEF,
                     posting_count, &tally);
        RUN_UNTIL(tally.count == 1);
        may_read = true;
        assert_string_equal(tally.last.reason, reads ? "HTTP 204" : "timed out");
        RUN_UNTIL(puppet->closed == 1);
        assert_int_equal(puppet->requests, reads);
    }
}

static void junk_is_malformed(UNUSED void **state)
{
    static const char *const replies[] = {"SSH-2.0-OpenSSH\r\n", "HTTP/1.1 abc\r\n\r\n",
                                          "HTTP/7.3 200 OK\r\n\r\n", "HTTP/2 200\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        posting_assert(posting_once(posting_serve(&puppet, NULL, script_answer_once, replies[i])),
                       OUTCOME_MALFORMED, "malformed reply");
}

/* Writes the text, then for ever what follows its '|'. */
static void script_flood(struct puppet_connection *connection)
{
    char *start = strdup(connection->puppet->text), *rest = start;
    strsep(&rest, "|");
    if (puppet_read(connection) && puppet_write(connection, start))
        while (puppet_write(connection, rest))
            continue;
    free(start);
}

static void endless_replies_are_cut_off(UNUSED void **state)
{
    static const struct {
        const char *flood;
        int status;
        size_t excerpt_size;
    } cases[] = {
        {"HTTP/1.1 200 OK\r\n\r\n|body body body body ", 200, OUTCOME_EXCERPT_SIZE},
        {"HTTP/1.1 500 Oops\r\n|a: b\r\n", 500, 0},
        {"HTTP/1.1 200 OK\r\nLong: |header header header ", 200, 0},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n|a: b\r\n", 200, 0},
        {"|HTTP/1.1 100 Continue\r\n\r\n", 0, 0},
        {"HTTP/1.1 |                    ", 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct channel *channel = posting_serve(&puppet, NULL, script_flood, cases[i].flood);
        struct outcome outcome = posting_post(channel, HOUR);
        assert_int_equal(outcome.kind, cases[i].status ? OUTCOME_REPLIED : OUTCOME_MALFORMED);
        assert_int_equal(outcome.status, cases[i].status);
        assert_int_equal(outcome.excerpt_size, cases[i].excerpt_size);
        RUN_UNTIL(puppet->closed == 1);
    }
}

static void deadline_holds(UNUSED void **state)
{
    micros start = clock_now();
    posting_assert(posting_post(posting_serve(&puppet, NULL, script_answer, ""), BRIEF),
                   OUTCOME_TIMED_OUT, "timed out");
    assert_true(clock_now() - start > BRIEF * 9 / 10);
    RUN_UNTIL(puppet->closed == 1);

    posting_assert(posting_post(posting_channel("https", "localhost", puppet->port), BRIEF),
                   OUTCOME_UNREACHABLE, "host unreachable: no connection was made in time");

    const char *unfinished = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nso";
    posting_assert(posting_post(posting_serve(&puppet, NULL, script_answer, unfinished), BRIEF),
                   OUTCOME_REPLIED, "HTTP 200");

    const char *extension = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;|endless";
    posting_assert(posting_post(posting_serve(&puppet, NULL, script_flood, extension), BRIEF),
                   OUTCOME_REPLIED, "HTTP 200");
}

static void late_request_is_not_sent(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_answer, REPLY_OK);
    struct tally tally = {0};
    channel_post(channel, &(struct request){.start_by = clock_now()}, HOUR, posting_count, &tally);
    RUN_UNTIL(tally.count == 1);
    assert_int_equal(tally.last.kind, OUTCOME_NOT_SENT);
    assert_int_equal(posting_once(channel).status, 204);
    assert_int_equal(puppet->requests, 1);
    assert_int_equal(puppet->opened, 1);
}

static void closed_port_is_refused(UNUSED void **state)
{
    int unheard = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(unheard, (struct sockaddr *)&local, sizeof local), 0);
    getsockname(unheard, (struct sockaddr *)&local, &(socklen_t){sizeof local});
    posting_assert(posting_once(posting_channel("http", "127.0.0.1", ntohs(local.sin_port))),
                   OUTCOME_REFUSED, "connection refused");
    close(unheard);
}

static void proxy_variables_are_ignored(UNUSED void **state)
{
    struct puppet *proxy;
    posting_serve(&proxy, NULL, script_answer, "HTTP/1.1 502 Proxy\r\nContent-Length: 0\r\n\r\n");
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", proxy->port);
    setenv("http_proxy", url, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    assert_int_equal(posting_once(posting_serve(&puppet, NULL, script_answer, REPLY_OK)).status,
                     204);
    unsetenv("http_proxy");
}

static void no_descriptor_is_no_attempt(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    assert_int_equal(posting_once(posting_channel("http", "localhost", puppet->port)).status, 204);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    struct tally tally = {0};
    posting_start(channel, POSTING_PATIENCE, &tally);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max});
    RUN_UNTIL(tally.count == 1);
    setrlimit(RLIMIT_NOFILE, &usual);
    posting_assert(tally.last, OUTCOME_NOT_SENT, "not sent: Too many open files");
}

/* Answers one request, and reads the next but hangs up. */
static void script_drop_second(struct puppet_connection *connection)
{
    script_answer_once(connection);
    /* So that a reset leaves the request unacknowledged, though it was read. */
    setsockopt(connection->socket, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
    puppet_read(connection);
}

static void script_reset_second(struct puppet_connection *connection)
{
    script_drop_second(connection);
    setsockopt(connection->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
    if (connection->tls)
        SSL_set_quiet_shutdown(connection->tls, 1);
}

static void request_that_was_read_is_never_resent(UNUSED void **state)
{
    for (int i = 0; i < 4; i++) {
        struct channel *channel =
            posting_serve(&puppet, i & 1 ? posting.trusted : NULL,
                          i & 2 ? script_reset_second : script_drop_second, REPLY_OK);
        for (int round = 1; round <= 8; round++) {
            assert_int_equal(posting_once(channel).status, 204);
            assert_reset(posting_once(channel));
            assert_int_equal(puppet->requests, 2 * round);
            assert_int_equal(puppet->opened, round);
        }
    }
    assert_reset(posting_once(posting_serve(&puppet, NULL, script_answer_once, "")));
    assert_reset(
        posting_once(posting_serve(&puppet, NULL, script_answer_once, "HTTP/1.1 101 Up\r\n\r\n")));
}

static atomic_int hang_ups_allowed;

/* Answers one request, and later hangs up with the text as its parting words. */
static void script_hang_up(struct puppet_connection *connection)
{
    if (!puppet_read(connection) || !puppet_write(connection, REPLY_OK))
        return;
    struct pollfd client = {connection->socket, POLLIN, 0};
    while (hang_ups_allowed <= connection->puppet->closed)
        if (poll(&client, 1, 1) != 0)
            return;
    puppet_write(connection, connection->puppet->text);
}

/* Does not run the loop, so the sender cannot notice. */
static void hang_up_unnoticed(void)
{
    hang_ups_allowed++;
    for (micros give_up = clock_now() + POSTING_PATIENCE; puppet->closed < hang_ups_allowed;) {
        assert_true(clock_now() < give_up);
        sched_yield();
    }
}

static void connection_closed_while_idle_costs_no_attempt(UNUSED void **state)
{
    for (int i = 0; i < 4; i++) {
        hang_ups_allowed = 0;
        struct channel *channel =
            posting_serve(&puppet, i & 1 ? posting.trusted : NULL, script_hang_up,
                          i & 2 ? "HTTP/1.1 408 Timeout\r\n\r\n" : "");
        for (int round = 1; round <= 8; round++) {
            posting_assert(posting_once(channel), OUTCOME_REPLIED, "HTTP 204");
            assert_int_equal(puppet->requests, round);
            hang_up_unnoticed();
        }
    }
}

static void on_input_hang_up(UNUSED evutil_socket_t fd, UNUSED short events, UNUSED void *arg)
{
    hang_up_unnoticed();
}

/* The close comes after the loop has polled and before the request is written. */
static void connection_closed_at_the_last_moment_costs_no_attempt(UNUSED void **state)
{
    hang_ups_allowed = 0;
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_hang_up, "");
    assert_int_equal(posting_once(channel).status, 204);
    for (int round = 2; round <= 8; round++) {
        /* Input is handled before the timer that starts the POST. */
        int input = eventfd(1, 0);
        event_base_once(posting.base, input, EV_READ, on_input_hang_up, NULL, NULL);
        posting_assert(posting_once(channel), OUTCOME_REPLIED, "HTTP 204");
        assert_int_equal(puppet->requests, round);
        assert_int_equal(puppet->opened, round);
        close(input);
    }
}

static void forbidden_address_is_never_dialled(UNUSED void **state)
{
    static const char *const hosts[] = {"127.0.0.1", "localhost",  "127.1", "2130706433",
                                        "0x7f.1",    "0177.0.0.1", "[::1]", "[::ffff:127.0.0.1]"};
    posting.egress.opens_loopback = false;
    struct puppet *puppet =
        posting_puppet(puppet_new("127.0.0.1", 0, NULL, script_answer, REPLY_OK));
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct channel *channel = posting_channel("http", hosts[i], puppet->port);
        struct tally tally = {0};
        for (int post = 0; post < 5; post++)
            posting_start(channel, POSTING_PATIENCE, &tally);
        RUN_UNTIL(tally.count == 5);
        assert_int_equal(tally.of_kind[OUTCOME_FORBIDDEN], 5);
        assert_non_null(strstr(tally.last.reason, "egress.allow"));
    }
    assert_int_equal(puppet->opened, 0);
}

static void forbidden_address_is_skipped_for_an_allowed_one(UNUSED void **state)
{
    static struct address_range allowed;
    posting.egress = (struct egress){.allowed = &allowed, .allowed_count = 1};
    struct puppet *puppet;
    struct channel *channel = posting_serve(&puppet, NULL, script_answer, REPLY_OK);

    assert_true(address_range_parse("::1", &allowed, &(struct error){0}));
    assert_int_not_equal(posting_post(channel, POSTING_PATIENCE).kind, OUTCOME_FORBIDDEN);
    assert_int_equal(puppet->opened, 0);

    assert_true(address_range_parse("127.0.0.1", &allowed, &(struct error){0}));
    assert_int_equal(posting_post(channel, POSTING_PATIENCE).status, 204);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POSTING_TEST(request_arrives_byte_for_byte),
        POSTING_TEST(replies_are_read),
        POSTING_TEST(reply_in_many_records_is_read_to_its_end),
        POSTING_TEST(odd_replies_leave_the_channel_usable),
        POSTING_TEST(reply_with_no_body_ends_at_its_head),
        POSTING_TEST(early_ack_waits_for_the_whole_body),
        POSTING_TEST(junk_is_malformed),
        POSTING_TEST(endless_replies_are_cut_off),
        POSTING_TEST(deadline_holds),
        POSTING_TEST(late_request_is_not_sent),
        POSTING_TEST(closed_port_is_refused),
        POSTING_TEST(proxy_variables_are_ignored),
        POSTING_TEST(forbidden_address_is_never_dialled),
        POSTING_TEST(forbidden_address_is_skipped_for_an_allowed_one),
        POSTING_TEST(no_descriptor_is_no_attempt),
        POSTING_TEST(request_that_was_read_is_never_resent),
        POSTING_TEST(connection_closed_while_idle_costs_no_attempt),
        POSTING_TEST(connection_closed_at_the_last_moment_costs_no_attempt),
    };
    return cmocka_run_group_tests(tests, posting_begin_group, posting_end_group);
}
