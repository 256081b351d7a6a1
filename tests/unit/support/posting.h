/* posting.h - a fixture for the sender's tests: a loop, a sender, puppets and channels to them. */
#pragma once

#include "support/puppet.h"
#include "support/unit.h"

#include "push/transport/sender.h"

#define POSTING_BUDGET 600
#define POSTING_PATIENCE (20 * SECOND)
#define REPLY_OK "HTTP/1.1 204 No Content\r\n\r\n"

#define POSTING_TEST(test) cmocka_unit_test_setup_teardown(test, posting_begin, posting_end)

/* Runs the loop until `condition` holds. */
#define RUN_UNTIL(condition)                                             \
    for (micros give_up = clock_now() + POSTING_PATIENCE; !(condition);) \
    posting_turn(give_up)

/* The outcomes of any number of POSTs. */
struct tally {
    int count;
    int of_kind[OUTCOME_NOT_SENT + 1];
    struct outcome last;
};

extern struct posting {
    struct event_base *base;
    struct sender *sender;
    struct egress egress;         /* loopback is open at first; every channel is guarded */
    SSL_CTX *trusted, *addressed; /* identities, for localhost and for 127.0.0.1 */
    SSL_CTX *misnamed, *untrusted;
    SSL_CTX *wildcard, *too_wild, *dotted; /* *.shop.localhost, *.localhost and "localhost." */
    SSL_CTX *listing; /* the address 127.0.0.1, though its subject is listed.localhost */
} posting;

int posting_begin_group(void **state);
int posting_end_group(void **state);
int posting_begin(void **state);
int posting_end(void **state);

void posting_turn(micros give_up);

/* The fixture frees what these return. */
struct puppet *posting_puppet(struct puppet *puppet);
struct channel *posting_channel(const char *scheme, const char *host, int port);

/* A channel to a new puppet on localhost, which goes in *puppet. */
struct channel *posting_serve(struct puppet **puppet, SSL_CTX *tls, puppet_script_fn *script,
                              const char *text);
void posting_free_channel(struct channel *channel);

void posting_count(void *tally, const struct outcome *outcome);
void posting_start(struct channel *channel, micros timeout, struct tally *tally);

/* One POST, and the wait for it. */
struct outcome posting_post(struct channel *channel, micros timeout);

/* The same, with all the time that it needs. */
struct outcome posting_once(struct channel *channel);

void posting_assert(struct outcome outcome, enum outcome_kind kind, const char *reason);

/* Scripts: the puppet's text answers every request; or the first, before it hangs up. */
void script_answer(struct puppet_connection *connection);
void script_answer_once(struct puppet_connection *connection);
