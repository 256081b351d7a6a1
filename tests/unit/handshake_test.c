/* TLS to endpoints: whom it trusts, and what it resumes. */
#include "support/posting.h"

#include <string.h>
#include <sys/socket.h>

static struct puppet *puppet;

static void script_speak_first(struct puppet_connection *connection)
{
    puppet_write(connection, "HTTP/1.1 400 Bad Request\r\n\r\n");
    puppet_read(connection);
}

static void tls_is_verified(UNUSED void **state)
{
    posting_assert(posting_once(posting_serve(&puppet, posting.misnamed, script_answer, REPLY_OK)),
                   OUTCOME_BAD_CERTIFICATE, "bad certificate: hostname mismatch");
    struct channel *channel = posting_serve(&puppet, posting.untrusted, script_answer, REPLY_OK);
    for (int i = 0; i < 2; i++)
        posting_assert(posting_once(channel), OUTCOME_BAD_CERTIFICATE,
                       "bad certificate: self-signed certificate");
    assert_int_equal(puppet->requests, 0);

    posting_serve(&puppet, NULL, script_speak_first, NULL);
    posting_assert(posting_once(posting_channel("https", "localhost", puppet->port)),
                   OUTCOME_TLS_FAILED, "TLS handshake failed");
}

static void script_reset(struct puppet_connection *connection)
{
    setsockopt(connection->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
}

/* The reset may come before the dial has ended, before the first write, or after it. */
static void reset_ends_the_handshake_at_once(UNUSED void **state)
{
    posting_serve(&puppet, NULL, script_reset, NULL);
    struct channel *channel = posting_channel("https", "127.0.0.1", puppet->port);
    for (int i = 0; i < 200; i++) {
        enum outcome_kind kind = posting_post(channel, HOUR).kind;
        assert_true(kind == OUTCOME_TLS_FAILED || kind == OUTCOME_RESET);
    }
}

static void bad_ca_file_is_named(UNUSED void **state)
{
    struct error err;
    assert_null(trust_new("/nonexistent/ca.pem", &err));
    assert_non_null(strstr(err.message, "/nonexistent/ca.pem: No such file"));
    assert_null(trust_new("/dev/null", &err));
    assert_non_null(strstr(err.message, "cannot read certificates from /dev/null"));
}

static void tls_session_is_resumed(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_answer_once,
                                            "HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n");
    for (int i = 0; i < 3; i++)
        assert_int_equal(posting_once(channel).status, 204);
    assert_int_equal(puppet->resumed, 2);
}

static void address_is_verified(UNUSED void **state)
{
    posting_serve(&puppet, posting.trusted, script_answer, REPLY_OK);
    posting_assert(posting_once(posting_channel("https", "127.0.0.1", puppet->port)),
                   OUTCOME_BAD_CERTIFICATE, "bad certificate: hostname mismatch");
    posting_serve(&puppet, posting.addressed, script_answer, REPLY_OK);
    assert_int_equal(posting_once(posting_channel("https", "127.0.0.1", puppet->port)).status, 204);
}

static void names_are_matched(UNUSED void **state)
{
    const struct {
        SSL_CTX *identity;
        const char *host;
        bool matches;
    } cases[] = {
        {posting.wildcard, "app.shop.localhost", true},
        {posting.wildcard, "my_app.shop.localhost", true},
        {posting.wildcard, "shop.localhost", false},
        {posting.wildcard, "my.app.shop.localhost", false},
        {posting.wildcard, "my_own.app.shop.localhost", false},
        {posting.wildcard, "my_app.other.localhost", false},
        {posting.too_wild, "app.localhost", false},
        {posting.too_wild, "my_app.localhost", false},
        {posting.dotted, "localhost", true},
        {posting.dotted, "app.localhost", false},
        {posting.listing, "127.0.0.1", true},
        {posting.listing, "listed.localhost", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        posting_serve(&puppet, cases[i].identity, script_answer, REPLY_OK);
        struct channel *channel = posting_channel("https", cases[i].host, puppet->port);
        assert_string_equal(posting_once(channel).reason,
                            cases[i].matches ? "HTTP 204" : "bad certificate: hostname mismatch");
    }
}

/* As does any OpenSSL server that asks for client certificates and sets no session ID context. */
static void server_that_fails_to_resume_costs_no_attempt(UNUSED void **state)
{
    SSL_CTX_set_verify(posting.trusted, SSL_VERIFY_PEER, NULL);
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_answer_once,
                                            "HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n");
    for (int i = 0; i < 5; i++)
        assert_string_equal(posting_once(channel).reason, "HTTP 204");
    assert_int_equal(puppet->opened, 6);
    SSL_CTX_set_verify(posting.trusted, SSL_VERIFY_NONE, NULL);
}

static void script_tell_name(struct puppet_connection *connection)
{
    const char *name = SSL_get_servername(connection->tls, TLSEXT_NAMETYPE_host_name);
    if (puppet_read(connection) && puppet_write(connection, "HTTP/1.0 200 OK\r\n\r\n"))
        puppet_write(connection, name ? name : "none");
}

static void only_a_name_is_indicated(UNUSED void **state)
{
    posting_serve(&puppet, posting.trusted, script_tell_name, NULL);
    struct outcome outcome = posting_once(posting_channel("HTTPS", "LocalHost", puppet->port));
    assert_string_equal(outcome.excerpt, "localhost");
    posting_serve(&puppet, posting.addressed, script_tell_name, NULL);
    outcome = posting_once(posting_channel("https", "127.0.0.1", puppet->port));
    assert_string_equal(outcome.excerpt, "none");
}

static void session_serves_all_of_a_channel_and_no_other(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, posting.trusted, script_answer, REPLY_OK);
    assert_int_equal(posting_once(channel).status, 204);
    struct tally tally = {0};
    for (int i = 0; i < 8; i++)
        posting_start(channel, HOUR, &tally);
    RUN_UNTIL(tally.of_kind[OUTCOME_REPLIED] == 8);
    assert_int_equal(puppet->resumed, 7);

    assert_int_equal(posting_once(posting_channel("https", "localhost", puppet->port)).status, 204);
    assert_int_equal(puppet->resumed, 7);
}

static void one_handshake_is_made_until_the_version_is_known(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, posting.untrusted, script_answer, REPLY_OK);
    struct tally tally = {0};
    for (int i = 0; i < 50; i++)
        posting_start(channel, HOUR, &tally);
    RUN_UNTIL(tally.of_kind[OUTCOME_BAD_CERTIFICATE] == 50);
    assert_int_equal(puppet->opened, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POSTING_TEST(tls_is_verified),
        POSTING_TEST(address_is_verified),
        POSTING_TEST(names_are_matched),
        POSTING_TEST(only_a_name_is_indicated),
        POSTING_TEST(reset_ends_the_handshake_at_once),
        POSTING_TEST(bad_ca_file_is_named),
        POSTING_TEST(tls_session_is_resumed),
        POSTING_TEST(server_that_fails_to_resume_costs_no_attempt),
        POSTING_TEST(session_serves_all_of_a_channel_and_no_other),
        POSTING_TEST(one_handshake_is_made_until_the_version_is_known),
    };
    return cmocka_run_group_tests(tests, posting_begin_group, posting_end_group);
}
