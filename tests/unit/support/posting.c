#include "support/posting.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "base/timer.h"

struct posting posting;

static struct trust *trust;
static struct timer *tick;
static struct puppet *puppets[32];
static struct channel *channels[2 * POSTING_BUDGET];
static size_t puppet_count, channel_count;

int posting_begin_group(UNUSED void **state)
{
    signal(SIGPIPE, SIG_IGN);
    char path[] = "/tmp/penstock-ca-XXXXXX";
    FILE *certificates = fdopen(mkstemp(path), "w");
    CHECK(certificates);
    posting.trusted = puppet_identity("localhost", certificates);
    posting.addressed = puppet_identity("127.0.0.1", certificates);
    posting.misnamed = puppet_identity("other.test", certificates);
    posting.wildcard = puppet_identity("*.shop.localhost", certificates);
    posting.too_wild = puppet_identity("*.localhost", certificates);
    posting.dotted = puppet_identity("localhost.", certificates);
    posting.listing = puppet_identity_with("listed.localhost", "IP:127.0.0.1", certificates);
    posting.untrusted = puppet_identity("localhost", NULL);
    fclose(certificates);
    trust = trust_new(path, &(struct error){0});
    unlink(path);
    return trust ? 0 : -1;
}

int posting_end_group(UNUSED void **state)
{
    SSL_CTX_free(posting.trusted);
    SSL_CTX_free(posting.addressed);
    SSL_CTX_free(posting.misnamed);
    SSL_CTX_free(posting.wildcard);
    SSL_CTX_free(posting.too_wild);
    SSL_CTX_free(posting.dotted);
    SSL_CTX_free(posting.listing);
    SSL_CTX_free(posting.untrusted);
    trust_free(trust);
    return 0;
}

static void on_tick(UNUSED void *arg)
{
}

int posting_begin(UNUSED void **state)
{
    posting.base = event_base_new();
    posting.egress = (struct egress){.opens_loopback = true};
    posting.sender = sender_new(posting.base, trust, &posting.egress, POSTING_BUDGET);
    tick = timer_new(posting.base, on_tick, NULL);
    return 0;
}

int posting_end(UNUSED void **state)
{
    while (channel_count > 0)
        channel_free(channels[--channel_count]);
    sender_free(posting.sender);
    while (puppet_count > 0)
        puppet_free(puppets[--puppet_count]);
    timer_free(tick);
    event_base_free(posting.base);
    return 0;
}

void posting_turn(micros give_up)
{
    assert_true(clock_now() < give_up);
    timer_set(tick, MILLISECOND); /* a condition may depend on a puppet's thread */
    event_base_loop(posting.base, EVLOOP_ONCE);
}

struct puppet *posting_puppet(struct puppet *puppet)
{
    CHECK(puppet_count < COUNT_OF(puppets));
    return puppets[puppet_count++] = puppet;
}

struct channel *posting_channel(const char *scheme, const char *host, int port)
{
    char url[128];
    snprintf(url, sizeof url, "%s://%s:%d/push?token=hunter2", scheme, host, port);
    CHECK(channel_count < COUNT_OF(channels));
    return channels[channel_count++] = channel_new(
               posting.sender, url, (struct egress_class){.guarded = true}, NULL, HTTP_NEGOTIATED);
}

struct channel *posting_serve(struct puppet **puppet, SSL_CTX *tls, puppet_script_fn *script,
                              const char *text)
{
    *puppet = posting_puppet(puppet_new("127.0.0.1", 0, tls, script, text));
    return posting_channel(tls ? "https" : "http", "localhost", (*puppet)->port);
}

void posting_free_channel(struct channel *channel)
{
    for (size_t i = 0; i < channel_count; i++)
        if (channels[i] == channel)
            channels[i] = NULL;
    channel_free(channel);
}

void posting_count(void *tally, const struct outcome *outcome)
{
    struct tally *counts = tally;
    counts->count++;
    counts->of_kind[outcome->kind]++;
    counts->last = *outcome;
}

void posting_start(struct channel *channel, micros timeout, struct tally *tally)
{
    struct request request = {0};
    buffer_add_text(&request.body, "{}");
    int before = tally->count;
    channel_post(channel, &request, timeout, posting_count, tally);
    assert_null(request.body.data);
    assert_int_equal(tally->count, before);
}

struct outcome posting_post(struct channel *channel, micros timeout)
{
    struct tally tally = {0};
    posting_start(channel, timeout, &tally);
    RUN_UNTIL(tally.count == 1);
    return tally.last;
}

struct outcome posting_once(struct channel *channel)
{
    return posting_post(channel, POSTING_PATIENCE);
}

void posting_assert(struct outcome outcome, enum outcome_kind kind, const char *reason)
{
    assert_string_equal(outcome.reason, reason);
    assert_string_equal(outcome_kind_name(outcome.kind), outcome_kind_name(kind));
}

void script_answer(struct puppet_connection *connection)
{
    while (puppet_read(connection))
        puppet_write(connection, connection->puppet->text);
}

void script_answer_once(struct puppet_connection *connection)
{
    if (puppet_read(connection))
        puppet_write(connection, connection->puppet->text);
}
