/* How channels share a sender: connections, room and name look-ups. */
#include "support/posting.h"

#include <netdb.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "push/transport/budget.h"

/* These two stand in for the C library's, for libcurl too: no look-up leaves the process. */
static atomic_int lookups, lookups_stalled;
static atomic_uint record; /* the address of every name, or 0 for none */
static sem_t stall_over;
static atomic_long seconds_skipped;

int getaddrinfo(const char *name, const char *service, UNUSED const struct addrinfo *req,
                struct addrinfo **pai)
{
    lookups++;
    if (strcmp(name, "stalled.test") == 0) {
        lookups_stalled++;
        sem_wait(&stall_over);
        sem_post(&stall_over);
        lookups_stalled--;
    }
    if (!record)
        return EAI_NONAME;
    struct sockaddr_in *address = NEW(struct sockaddr_in);
    address->sin_family = AF_INET;
    address->sin_port = htons(strtol(service, NULL, 10));
    address->sin_addr.s_addr = htonl(record);
    *pai = NEW(struct addrinfo);
    **pai = (struct addrinfo){.ai_family = AF_INET,
                              .ai_socktype = SOCK_STREAM,
                              .ai_addrlen = sizeof *address,
                              .ai_addr = (struct sockaddr *)address};
    return 0;
}

void freeaddrinfo(struct addrinfo *ai)
{
    free(ai->ai_addr);
    free(ai);
}

/* And these two let a test skip ahead. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    tp->tv_sec += seconds_skipped;
    return result;
}

time_t time(time_t *timer)
{
    time_t now = clock_wall() / SECOND;
    return timer ? *timer = now : now;
}

static void skip_a_second(void)
{
    seconds_skipped++;
    posting_turn(NEVER);
}

static struct puppet *puppet;

struct stream {
    struct channel *channel;
    int left;
    struct tally tally;
};

static void post_next(void *arg, const struct outcome *outcome)
{
    struct stream *stream = arg;
    if (outcome)
        posting_count(&stream->tally, outcome);
    if (stream->left > 0 && channel_has_room(stream->channel)) {
        stream->left--;
        channel_post(stream->channel, &(struct request){0}, POSTING_PATIENCE, post_next, stream);
    }
}

static void connections_are_reused(UNUSED void **state)
{
    struct stream stream = {.left = 5000};
    stream.channel = posting_serve(&puppet, posting.trusted, script_answer, REPLY_OK);
    for (int i = 0; i < 64; i++)
        post_next(&stream, NULL);
    RUN_UNTIL(stream.tally.count == 5000);
    assert_int_equal(stream.tally.of_kind[OUTCOME_REPLIED], 5000);
    assert_int_equal(puppet->requests, 5000);
    assert_int_equal(puppet->opened, 64);
}

static void idle_connections_close(UNUSED void **state)
{
    struct channel *channel = posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    assert_int_equal(posting_post(channel, MINUTE).status, 204);
    for (int i = 0; i < 20; i++)
        skip_a_second();
    assert_int_equal(posting_post(channel, MINUTE).status, 204);
    assert_int_equal(puppet->opened, 1);
    for (int i = 0; i < 31; i++)
        skip_a_second();
    RUN_UNTIL(puppet->closed == 1);
}

/* Returns how many POSTs there was room for. */
static int fill(struct channel *channel, struct tally *tally)
{
    int posts = 0;
    for (; channel_has_room(channel); posts++)
        posting_start(channel, HOUR, tally);
    return posts;
}

static void count_call(void *count)
{
    ++*(int *)count;
}

static void hanging_endpoints_leave_room(UNUSED void **state)
{
    struct tally hanging = {0};
    struct channel *first = posting_serve(&puppet, NULL, script_answer, "");
    fill(first, &hanging);
    for (int i = 0; i < 30; i++)
        fill(posting_channel("http", "localhost", puppet->port), &hanging);

    assert_string_equal(posting_post(first, HOUR).reason, "not sent: no connection to spare");
    struct puppet *healthy;
    assert_int_equal(
        posting_post(posting_serve(&healthy, NULL, script_answer, REPLY_OK), HOUR).status, 204);
    assert_true(puppet->opened < POSTING_BUDGET);
    assert_int_equal(hanging.count, 0);
}

static void freeing_cancels_and_makes_room(UNUSED void **state)
{
    struct tally tally = {0};
    struct channel *first = posting_serve(&puppet, NULL, script_answer, "");
    struct channel *second = posting_channel("http", "localhost", puppet->port);
    int posts = fill(first, &tally), calls = 0;
    posts += fill(second, &tally);
    channel_wait_for_room(second, count_call, &calls);
    RUN_UNTIL(puppet->requests == posts);
    assert_int_equal(calls, 0);

    posting_start(first, HOUR, &tally); /* refused, and not yet told */
    posting_free_channel(first);
    assert_int_equal(calls, 0);
    RUN_UNTIL(calls == 1 && puppet->closed > posts / 2);
    assert_true(channel_has_room(second));
    assert_int_equal(tally.count, 0);
}

static void idle_connections_make_way(UNUSED void **state)
{
    struct tally done = {0}, hanging = {0};
    struct channel *idle = posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    int posts = fill(idle, &done), calls = 0;
    RUN_UNTIL(done.count == posts);

    struct channel *needy = posting_serve(&puppet, NULL, script_answer, "");
    fill(needy, &hanging);
    channel_wait_for_room(needy, count_call, &calls);
    skip_a_second();
    skip_a_second();
    assert_int_equal(calls, 1);
}

static void post_when_room(void *arg)
{
    post_next(arg, NULL);
}

static void more_channels_than_connections_take_turns(UNUSED void **state)
{
    static struct stream streams[POSTING_BUDGET + 20];
    posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i].channel = posting_channel("http", "localhost", puppet->port);
        streams[i].left = INT_MAX;
        channel_wait_for_room(streams[i].channel, post_when_room, &streams[i]);
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        RUN_UNTIL(streams[i].tally.of_kind[OUTCOME_REPLIED] > 0);
}

static void free_own_channel(void *arg, const struct outcome *outcome)
{
    struct stream *stream = arg;
    posting_count(&stream->tally, outcome);
    posting_free_channel(stream->channel);
}

static void callback_may_free_its_channel(UNUSED void **state)
{
    struct stream stream = {.channel = posting_serve(&puppet, NULL, script_answer, REPLY_OK)};
    for (int i = 0; i < 20; i++)
        channel_post(stream.channel, &(struct request){0}, HOUR, free_own_channel, &stream);
    RUN_UNTIL(stream.tally.count > 0 && puppet->closed == puppet->opened);
    assert_int_equal(stream.tally.count, 1);
}

static void unknown_host_is_named(UNUSED void **state)
{
    record = 0;
    struct channel *channel = posting_channel("https", "unknown.test", 443);
    struct tally tally = {0};
    for (int i = 0; i < 20; i++)
        posting_start(channel, HOUR, &tally);
    RUN_UNTIL(tally.count == 20);
    assert_int_equal(tally.of_kind[OUTCOME_UNKNOWN_HOST], 20);
    assert_string_equal(tally.last.reason, "unknown host");
    assert_string_equal(posting_post(posting_channel("http", "no good.test", 80), HOUR).reason,
                        "unknown host: not a valid name");

    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max});
    struct outcome outcome = posting_post(channel, HOUR);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(outcome.kind, OUTCOME_NOT_SENT);
}

static void stalled_lookup_is_shared_and_blocks_nobody(UNUSED void **state)
{
    record = INADDR_LOOPBACK;
    lookups = 0;
    struct channel *healthy = posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    struct channel *stalled = posting_channel("http", "stalled.test", puppet->port);
    struct tally expired = {0}, served = {0};
    for (int i = 0; i < 20; i++)
        posting_start(stalled, 30 * SECOND, &expired);
    assert_int_equal(posting_post(healthy, HOUR).status, 204);
    seconds_skipped += 30;
    RUN_UNTIL(expired.count == 20 && lookups_stalled > 0);
    assert_int_equal(expired.of_kind[OUTCOME_UNKNOWN_HOST], 20);
    assert_string_equal(expired.last.reason, "unknown host: the look-up timed out");

    for (int i = 0; i < 20; i++)
        posting_start(stalled, HOUR, &served);
    assert_int_equal(posting_post(healthy, HOUR).status, 204);
    sem_post(&stall_over);
    RUN_UNTIL(served.of_kind[OUTCOME_REPLIED] == 20 && lookups_stalled == 0);
    assert_in_range(lookups, 2, 4); /* later versions of libcurl ask for each family apart */
}

static void changed_record_is_followed_within_a_minute(UNUSED void **state)
{
    posting_serve(&puppet, NULL, script_answer, REPLY_OK);
    struct puppet *moved =
        posting_puppet(puppet_new("127.0.0.2", puppet->port, NULL, script_answer, REPLY_OK));
    struct channel *channel = posting_channel("http", "moving.test", puppet->port);
    record = INADDR_LOOPBACK;
    for (int second = 0; second < 60 && moved->requests == 0; second++) {
        assert_int_equal(posting_post(channel, HOUR).status, 204);
        record = INADDR_LOOPBACK + 1;
        skip_a_second();
    }
    assert_int_equal(moved->requests, 1);
    assert_int_equal(puppet->opened, 1);
}

static void room_is_the_same_taken_singly_or_at_once(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        int total = 1 + (int)seeded_below(&seed, 1 << seeded_below(&seed, 13));
        int unused = (int)seeded_below(&seed, total + 1);
        int held = (int)seeded_below(&seed, total - unused + 1) >> seeded_below(&seed, 8);
        int room = budget_room(total, unused, held);
        assert_true(room > 0 || held > 0 || unused == 0);
        for (; room > 0; room--) {
            assert_true(held < unused);
            assert_int_equal(budget_room(total, --unused, ++held), room - 1);
        }
    }
}

static void hundreds_of_greedy_channels_leave_some(UNUSED void **state)
{
    int unused = 4096;
    for (int i = 0; i < 500; i++)
        unused -= budget_room(4096, unused, 0);
    assert_int_equal(budget_room(4096, unused, 0), 1);
}

int main(void)
{
    sem_init(&stall_over, 0, 0);
    const struct CMUnitTest tests[] = {
        POSTING_TEST(connections_are_reused),
        POSTING_TEST(idle_connections_close),
        POSTING_TEST(hanging_endpoints_leave_room),
        POSTING_TEST(freeing_cancels_and_makes_room),
        POSTING_TEST(idle_connections_make_way),
        POSTING_TEST(more_channels_than_connections_take_turns),
        POSTING_TEST(callback_may_free_its_channel),
        POSTING_TEST(unknown_host_is_named),
        POSTING_TEST(stalled_lookup_is_shared_and_blocks_nobody),
        POSTING_TEST(changed_record_is_followed_within_a_minute),
        cmocka_unit_test(room_is_the_same_taken_singly_or_at_once),
        cmocka_unit_test(hundreds_of_greedy_channels_leave_some),
    };
    return cmocka_run_group_tests(tests, posting_begin_group, posting_end_group);
}
