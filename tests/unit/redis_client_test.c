/* The client against real servers, each on a Unix socket in a folder of its own. */
#include "support/unit.h"

#include <event2/event.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/timer.h"
#include "redis/client.h"
#include "redis/process.h"
#include "redis/target.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define RUN_UNTIL(world, condition)                                    \
    for (micros deadline = clock_now() + 15 * SECOND; !(condition);) { \
        assert_true(clock_now() < deadline);                           \
        timer_set((world)->alarm, 10 * MILLISECOND);                   \
        event_base_loop((world)->base, EVLOOP_ONCE);                   \
    }

static const struct redis_script append_script = {"append",
                                                  "68014bf0cbd405594c3f62158602855af28788cb",
                                                  "return redis.call('APPEND', KEYS[1], ARGV[1])"};
static const struct redis_script *const scripts[] = {&append_script, NULL};

struct world {
    struct event_base *base;
    struct timer *alarm;
    struct arena arena;
    char *folder;
    struct redis_process *server;
    struct redis_target *target;
    struct redis *redis;

    bool is_up;
    int ups, downs;
    struct error why_down;
    struct buffer hints;

    int unanswered, failures;
    struct error failure;
    struct buffer replies; /* the strings of all replies, one after another */
};

static void on_up(void *arg)
{
    struct world *world = arg;
    world->is_up = true;
    world->ups++;
}

static void on_down(void *arg, const struct error *err)
{
    struct world *world = arg;
    world->is_up = false;
    world->downs++;
    world->why_down = *err;
}

static void on_hint(void *arg, const char *text, size_t size)
{
    buffer_add(&((struct world *)arg)->hints, text, size);
}

static void on_done(void *arg, const redisReply *reply, const struct error *err)
{
    struct world *world = arg;
    world->unanswered--;
    if (err) {
        world->failures++;
        world->failure = *err;
        return;
    }
    buffer_add(&world->replies, reply->str, reply->len);
    for (size_t i = 0; i < reply->elements; i++)
        buffer_add(&world->replies, reply->element[i]->str, reply->element[i]->len);
}

static void do_nothing(UNUSED void *arg)
{
}

static int set_up(void **state)
{
    struct world *world = *state = NEW(struct world);
    world->base = event_base_new();
    world->alarm = timer_new(world->base, do_nothing, NULL);
    world->folder = mkdtemp(arena_text(&world->arena, "/tmp/penstock-XXXXXX"));
    return world->folder ? 0 : -1;
}

static void stop_server(struct world *world)
{
    redis_process_free(world->server);
    world->server = NULL;
}

static void stop_client(struct world *world)
{
    redis_free(world->redis);
    redis_target_free(world->target);
    world->redis = NULL;
    world->target = NULL;
    world->is_up = false;
    world->why_down = (struct error){0};
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *position)
{
    return remove(path);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    stop_client(world);
    stop_server(world);
    nftw(world->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    timer_free(world->alarm);
    event_base_free(world->base);
    arena_clear(&world->arena);
    buffer_clear(&world->hints);
    buffer_clear(&world->replies);
    free(world);
    return 0;
}

/* `settings` are lines of redis.conf, over those of a server that is fit for use. */
static void start_server(struct world *world, const char *settings)
{
    const char *path = arena_printf(&world->arena, "%s/redis.conf", world->folder);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file,
            "dir %s\nport 0\nunixsocket redis.sock\nlogfile /dev/null\nsave \"\"\n"
            "appendonly yes\nappendfsync always\n%s\n",
            world->folder, settings);
    fclose(file);
    struct error err;
    const char *lock = arena_printf(&world->arena, "%s/lock", world->folder);
    world->server = redis_process_start(world->base, lock, WORDS("redis-server", path), &err);
    assert_non_null(world->server);
}

static void start_client(struct world *world, const char *credentials, int database,
                         enum redis_durability accepted)
{
    struct error err;
    const char *url = arena_printf(&world->arena, "unix://%s%s/redis.sock?db=%d", credentials,
                                   world->folder, database);
    world->target = redis_target_new(url, NULL, accepted, &err);
    assert_non_null(world->target);
    struct redis_observer observer = {on_up, on_down, on_hint, world};
    world->redis = redis_new(world->base, world->target, scripts, "hints", &observer);
}

static struct world *start_both(void **state)
{
    struct world *world = *state;
    start_server(world, "");
    start_client(world, "", 0, REDIS_DURABILITY_ALWAYS);
    RUN_UNTIL(world, world->is_up);
    world->downs = 0;
    return world;
}

static void send_command(struct world *world, struct redis_command *command)
{
    int unanswered = ++world->unanswered;
    redis_send(world->redis, REDIS_LANE_WORK, command, on_done, world);
    assert_int_equal(world->unanswered, unanswered);
}

static void send_words(struct world *world, const char *const *words)
{
    struct redis_command *command = redis_command(*words);
    while (*++words)
        redis_add_text(command, *words);
    send_command(world, command);
}

static void send_append(struct world *world, int64_t number)
{
    struct redis_command *command = redis_script_command(&append_script, 1);
    redis_add_text(command, "log");
    redis_add_number(command, number);
    send_command(world, command);
}

/* Returns the reply's text, or the name of the error's status. */
static const char *call(struct world *world, const char *const *words)
{
    RUN_UNTIL(world, world->unanswered == 0);
    int failures = world->failures;
    world->replies.size = 0;
    send_words(world, words);
    RUN_UNTIL(world, world->unanswered == 0);
    return world->failures > failures ? status_name(world->failure.status)
                                      : buffer_text(&world->replies);
}

static void values_of_any_size_come_back_intact_and_in_order(void **state)
{
    struct world *world = start_both(state);
    struct buffer expected = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        size_t size = i == 1000 ? 10 * MIB : seeded_below(&seed, i % 100 ? 300 : 400 * KIB);
        struct redis_command *echo = redis_command("ECHO");
        char *room = redis_add_room(echo, size);
        for (size_t at = 0; at < size; at++)
            room[at] = (char)seeded_next(&seed);
        buffer_add(&expected, room, size);
        send_command(world, echo);
    }
    RUN_UNTIL(world, world->unanswered == 0);
    assert_int_equal(world->replies.size, expected.size);
    assert_int_equal(memcmp(world->replies.data, expected.data, expected.size), 0);
    buffer_clear(&expected);
}

static void numbers_are_written_exactly(void **state)
{
    struct world *world = start_both(state);
    send_append(world, 0);
    send_append(world, INT64_MIN);
    send_append(world, INT64_MAX);
    assert_string_equal(call(world, WORDS("GET", "log")),
                        "0-92233720368547758089223372036854775807");
}

static void send_nine(void *arg, UNUSED const redisReply *reply, UNUSED const struct error *err)
{
    send_append(arg, 9);
}

static void forgotten_scripts_are_reloaded_and_keep_their_order(void **state)
{
    struct world *world = start_both(state);
    assert_string_equal(call(world, WORDS("SCRIPT", "FLUSH")), "OK");
    send_append(world, 1);
    redis_send(world->redis, REDIS_LANE_WORK, redis_command("PING"), send_nine, world);
    send_append(world, 2);
    assert_string_equal(call(world, WORDS("GET", "log")), "129");
    assert_int_equal(world->failures + world->downs, 0);
}

static void a_script_that_is_turned_back_never_runs_after_a_later_one(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("SCRIPT", "FLUSH"));
    send_append(world, 1);
    send_words(world, WORDS("SCRIPT", "LOAD", append_script.source)); /* as another gateway might */
    send_append(world, 2);
    assert_string_equal(call(world, WORDS("GET", "log")), "2");
    assert_int_equal(world->failures, 1);
    assert_int_equal(world->failure.status, STATUS_UNAVAILABLE);
}

static void keep_health(void *arg, const struct redis_health *health)
{
    *(struct redis_health *)arg = *health;
}

static void its_health_shows_memory_and_reconnections(void **state)
{
    struct world *world = start_both(state);
    struct redis_health health;
    stop_server(world);
    RUN_UNTIL(world, (redis_visit_servers(world->redis, keep_health, &health), !health.is_up));
    start_server(world, "maxmemory 50000000");
    RUN_UNTIL(world, (redis_visit_servers(world->redis, keep_health, &health), health.memory_max));
    assert_true(health.is_up);
    assert_int_equal(health.reconnections, 1);
    assert_int_equal(health.memory_max, 50000000);
    assert_in_range(health.memory_used, 1, health.memory_max);
}

static void a_script_that_cannot_be_loaded_fails_in_the_end(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("SCRIPT", "FLUSH"));
    call(world, WORDS("ACL", "SETUSER", "default", "-script"));
    send_append(world, 1);
    RUN_UNTIL(world, world->unanswered == 0);
    assert_non_null(strstr(world->failure.message, "NOSCRIPT"));
}

static void error_replies_get_their_statuses(void **state)
{
    struct world *world = start_both(state);
    assert_string_equal(call(world, WORDS("NONSENSE")), "INTERNAL");
    assert_string_equal(call(world, WORDS("EVAL", "return {err='MISCONF disk'}", "0")),
                        "UNAVAILABLE");
    call(world, WORDS("CONFIG", "SET", "maxmemory", "1"));
    assert_string_equal(call(world, WORDS("SET", "key", "value")), "RESOURCE_EXHAUSTED");
    send_append(world, 1);
    RUN_UNTIL(world, world->failures == 4);
    assert_int_equal(world->failure.status, STATUS_RESOURCE_EXHAUSTED);
    assert_int_equal(world->downs, 0);
}

static void hints_arrive(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("PUBLISH", "other", "no"));
    call(world, WORDS("PUBLISH", "hints", "yes"));
    RUN_UNTIL(world, world->hints.size > 0);
    assert_string_equal(buffer_text(&world->hints), "yes");
}

static void it_fails_fast_while_down_and_returns_unaided(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("SET", "key", "kept"));
    send_words(world, WORDS("BLPOP", "nothing", "0"));
    stop_server(world);
    RUN_UNTIL(world, world->failures == 1);
    assert_false(world->is_up);
    assert_string_equal(call(world, WORDS("PING")), "UNAVAILABLE");

    start_server(world, "");
    RUN_UNTIL(world, world->is_up);
    assert_string_equal(call(world, WORDS("GET", "key")), "kept");
}

static void a_server_that_is_loading_is_down(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("EVAL", "for i = 1, 3000 do redis.call('SET', i, i) end", "0"));
    stop_server(world);
    RUN_UNTIL(world, !world->is_up);
    start_server(world, "key-load-delay 300");
    RUN_UNTIL(world, strcasestr(world->why_down.message, "loading"));
    assert_int_equal(world->why_down.status, STATUS_UNAVAILABLE);
    assert_int_equal(world->ups, 1);
    RUN_UNTIL(world, world->is_up);
    assert_string_equal(call(world, WORDS("GET", "3000")), "3000");
}

static void a_demoted_primary_is_left(void **state)
{
    struct world *world = start_both(state);
    call(world, WORDS("REPLICAOF", "127.0.0.1", "0"));
    assert_string_equal(call(world, WORDS("SET", "key", "value")), "UNAVAILABLE");
    RUN_UNTIL(world, strstr(world->why_down.message, "replica or"));
    assert_int_equal(world->ups, 1);
}

static void a_frozen_server_is_noticed_though_commands_keep_leaving(void **state)
{
    struct world *world = start_both(state);
    kill(redis_process_id(world->server), SIGSTOP);
    RUN_UNTIL(world, (send_words(world, WORDS("PING")), usleep(20000), !world->is_up));
    assert_non_null(strstr(world->why_down.message, "no answer"));
    kill(redis_process_id(world->server), SIGCONT);
    RUN_UNTIL(world, world->is_up);
}

static void send_again(void *arg, UNUSED const redisReply *reply, const struct error *err)
{
    assert_non_null(err);
    send_words(arg, WORDS("PING"));
}

static void freeing_fails_what_is_left(void **state)
{
    struct world *world = start_both(state);
    send_words(world, WORDS("PING"));
    redis_send(world->redis, REDIS_LANE_PUBLISH, redis_command("PING"), send_again, world);
    stop_client(world);
    assert_int_equal(world->failures, 2);

    start_client(world, "", 0, REDIS_DURABILITY_ALWAYS);
    send_words(world, WORDS("PING"));
    stop_client(world); /* while it is still dialling */
    assert_int_equal(world->failures, 3);
}

static void it_signs_in_and_selects_its_database(void **state)
{
    struct world *world = *state;
    start_server(world, "user default off\nuser gateway on >p@ss ~* &* +@all");
    start_client(world, "gateway:p%40ss@", 5, REDIS_DURABILITY_ALWAYS);
    RUN_UNTIL(world, world->is_up);
    assert_non_null(strstr(call(world, WORDS("CLIENT", "INFO")), " db=5 "));
}

static void servers_are_accepted_or_told_what_to_change(void **state)
{
    enum redis_durability always = REDIS_DURABILITY_ALWAYS, everysec = REDIS_DURABILITY_EVERYSEC,
                          none = REDIS_DURABILITY_NONE;
    const struct {
        const char *settings, *credentials;
        enum redis_durability accepted;
        const char *refusal;
    } cases[] = {
        {"maxmemory-policy allkeys-lru", "", none, "`maxmemory-policy noeviction`"},
        {"maxmemory-policy volatile-ttl", "", none, "`maxmemory-policy noeviction`"},
        {"appendonly no", "", everysec, "`appendonly yes`"},
        {"appendonly no", "", none, NULL},
        {"appendfsync everysec", "", always, "`redis.accept_durability: everysec`"},
        {"appendfsync everysec", "", everysec, NULL},
        {"appendfsync no", "", everysec, "`redis.accept_durability: none`"},
        {"no-appendfsync-on-rewrite yes", "", always, "`no-appendfsync-on-rewrite no`"},
        {"rename-command CONFIG \"\"", "", everysec, "allow `CONFIG GET`"},
        {"rename-command CONFIG \"\"", "", none, NULL},
        {"rename-command AUTH \"\"", ":secret@", none, "user or password"},
        {"requirepass other", "", always, "needs a password"},
        {"requirepass other", ":secret@", always, "user or password"},
        {"user default on nopass ~* resetchannels +@all", "", always, "ACL"},
        {"user default on nopass ~* &* +@all -info", "", always, "ACL"},
        {"replicaof 127.0.0.1 0", "", always, "the primary"},
    };
    struct world *world = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_server(world, cases[i].settings);
        start_client(world, cases[i].credentials, 0, cases[i].accepted);
        RUN_UNTIL(world, world->is_up || world->why_down.status == STATUS_FAILED_PRECONDITION);
        const char *message = world->is_up ? "accepted" : world->why_down.message;
        if (!strstr(message, cases[i].refusal ? cases[i].refusal : "accepted") ||
            strstr(message, "secret"))
            fail_msg("%s: %s", cases[i].settings, message);
        struct error how;
        kill(redis_process_id(world->server), SIGKILL);
        RUN_UNTIL(world, redis_process_has_ended(world->server, &how));
        stop_client(world);
        stop_server(world);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(values_of_any_size_come_back_intact_and_in_order),
        TEST(numbers_are_written_exactly),
        TEST(forgotten_scripts_are_reloaded_and_keep_their_order),
        TEST(a_script_that_is_turned_back_never_runs_after_a_later_one),
        TEST(its_health_shows_memory_and_reconnections),
        TEST(a_script_that_cannot_be_loaded_fails_in_the_end),
        TEST(error_replies_get_their_statuses),
        TEST(hints_arrive),
        TEST(it_fails_fast_while_down_and_returns_unaided),
        TEST(a_server_that_is_loading_is_down),
        TEST(a_demoted_primary_is_left),
        TEST(a_frozen_server_is_noticed_though_commands_keep_leaving),
        TEST(freeing_fails_what_is_left),
        TEST(it_signs_in_and_selects_its_database),
        TEST(servers_are_accepted_or_told_what_to_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
