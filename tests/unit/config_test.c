#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/check.h"
#include "config/config.h"
#include "support/samples.h"
#include "support/unit.h"

#define TOPICS "project: shop\ntopics: [{name: orders}, {name: dead}]\nsubscriptions:\n"
#define BILLING TOPICS "  - name: billing\n    topic: orders\n"

static char folder[] = "/tmp/penstock-config-XXXXXX";

static const char *in_folder(const char *name)
{
    return arena_printf(&samples, "%s/%s", folder, name);
}

static const char *write_file(const char *name, const char *text)
{
    FILE *file = fopen(in_folder(name), "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return in_folder(name);
}

static int set_up(UNUSED void **state)
{
    assert_non_null(mkdtemp(folder));
    write_file("secret", "hunter2\r\n");
    return setenv("STATE_DIRECTORY", "/state:/other", 1) | setenv("SECRET", "!hunter2 ${X}", 1) |
           setenv("COUNT", "7", 1) | setenv("EMPTY", "", 1) | unsetenv("UNSET");
}

static int tear_down(void **state)
{
    unlink(in_folder("secret"));
    unlink(in_folder("penstock.yaml"));
    return rmdir(folder) | samples_clear(state);
}

static struct config *load(const char *text)
{
    struct error err;
    struct config *config = config_load(write_file("penstock.yaml", text), NULL, &err);
    if (!config)
        fail_msg("%s", err.message);
    return config;
}

static void assert_refused(const char *text, const char *words)
{
    struct error err;
    assert_null(config_load(write_file("penstock.yaml", text), NULL, &err));
    assert_mentions(&err, in_folder("penstock.yaml:"));
    assert_mentions(&err, words);
    assert_null(strstr(err.message, "hunter2"));
}

static void no_file_and_an_empty_one_give_the_defaults(UNUSED void **state)
{
    struct error err;
    struct config *configs[] = {config_load(NULL, NULL, &err), load(""), load("---\n# nothing\n"),
                                load("redis:\ntopics:\n---\n")};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        CHECK(configs[i]);
        assert_string_equal(configs[i]->listen, "127.0.0.1:8085");
        assert_string_equal(configs[i]->data_dir, "/state");
        assert_true(configs[i]->workers >= 1);
        assert_int_equal(configs[i]->shutdown_grace, 10 * SECOND);
        assert_int_equal(configs[i]->log_level, LOG_LEVEL_INFO);
        assert_null(configs[i]->redis_url);
        config_free(configs[i]);
    }
    assert_null(config_load(in_folder("absent"), NULL, &err));
    assert_mentions(&err, "absent: cannot read the file: No such file");
}

static void a_large_key_file_is_told_its_limit(UNUSED void **state)
{
    assert_int_equal(truncate(write_file("large", ""), 64 * KIB + 1), 0);
    assert_refused("oidc: {key_files: [large]}", "the file is larger than 64 KiB");
    assert_int_equal(unlink(in_folder("large")), 0);
}

static void reads_settings_as_windows_saves_them(UNUSED void **state)
{
    struct config *config =
        load("\xef\xbb\xbflisten: '[::1]:0'\r\nworkers: \"3\"\r\ndata_dir: data\r\n"
             "shutdown_grace: 250ms\r\nlog_level: debug\r\n"
             "redis: {max_memory: 64MiB}\r\negress: {ca_file: secret}\r\n");
    assert_int_equal(config->listen_address.ss_family, AF_INET6);
    assert_int_equal(config->listen_address_size, sizeof(struct sockaddr_in6));
    assert_int_equal(config->workers, 3);
    assert_string_equal(config->data_dir, in_folder("data"));
    assert_string_equal(config->egress_ca_file, in_folder("secret"));
    assert_int_equal(config->shutdown_grace, 250 * MILLISECOND);
    assert_int_equal(config->log_level, LOG_LEVEL_DEBUG);
    assert_int_equal(config->redis_max_memory, 64 * MIB);
    config_free(config);
}

static void expands_references_once(UNUSED void **state)
{
    struct config *config = load("workers: ${COUNT}\ndata_dir: /$a/$${b}/${SECRET}\nredis:\n"
                                 "  url: redis://:${file:secret}@localhost\n"
                                 "  accept_durability: everysec\n");
    assert_int_equal(config->workers, 7);
    assert_string_equal(config->data_dir, "/$a/${b}/!hunter2 ${X}");
    assert_string_equal(config->redis_url, "redis://:hunter2@localhost");
    assert_int_equal(config->redis_accept_durability, REDIS_DURABILITY_EVERYSEC);
    config_free(config);
}

static void merges_anchors_and_expands_names(UNUSED void **state)
{
    struct config *config =
        load("x-one: &one {topic: orders, ack_deadline_seconds: 1, labels: {on: 007}}\n"
             "x-two: &two {topic: dead, dead_letter_policy: {dead_letter_topic: dead}}\n" TOPICS
             "  - {ack_deadline_seconds: 3, <<: [*one, *two], name: first}\n"
             "  - {<<: *one, name: second, topic: projects/other/topics/news}\n");
    assert_int_equal(config->topic_count, 2);
    assert_int_equal(config->subscription_count, 2);
    assert_string_equal(sample_json(config->subscriptions[0]),
                        "{'name':'projects/shop/subscriptions/first',"
                        "'topic':'projects/shop/topics/orders','pushConfig':{},"
                        "'ackDeadlineSeconds':3,'messageRetentionDuration':'604800s',"
                        "'labels':{'on':'007'},'deadLetterPolicy':{"
                        "'deadLetterTopic':'projects/shop/topics/dead','maxDeliveryAttempts':5}}");
    assert_string_equal(config->subscriptions[1]->topic, "projects/other/topics/news");
    config_free(config);
}

static void errors_give_line_key_and_fix_but_no_secret(UNUSED void **state)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"\nlisen: x", ":2: Unknown name \"lisen\": did you mean \"listen\"?"},
        {"workers: 1\nworkers: 2", ":2: duplicate key \"workers\": it is also on line 1"},
        {"workers: 0", ":1: workers must be from 1"},
        {"workers: ${SECRET}", "'workers': expected a whole number"},
        {"workers: ${UNSET}", ":1: workers: ${UNSET}: the environment variable is not set"},
        {"workers: ${EMPTY}", "${EMPTY} is empty"},
        {"workers: ${file:absent}", "${file:absent}: cannot read the file"},
        {"workers: ${COUNT:-1}", "write $${ for a literal"},
        {"workers: [1\nlisten: x", ":2: invalid YAML"},
        {"\n\nproject: caf\xe9\n", ":3: the file must be UTF-8"},
        {"redis:\n\turl: x", "indent with spaces"},
        {"workers:\u00a02\nproject: p", "no-break space"},
        {"\n\nredis: {url: ${COUNT}}", "a ${reference} needs quotes"},
        {"project: !secret x", "tags are not supported"},
        {"project: ${SECRET}", "project: "},
        {"project: a\n---\nproject: b", ":3: a second document"},
        {"x-a: &a [*a]", "needs a complete anchor"},
        {"<<: text", "<<: expected keys"},
        {"x-a: [[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]", "nesting"},
        {"- a", "at the top level"},
        {"listen: 0.0.0.0:8085", "is not a loopback address"},
        {"listen: '[::]:8085'", "is not a loopback address"},
        {"listen: 8085", "an address and a port"},
        {"listen: localhost:65536", "an address and a port"},
        {"data_dir: ~/data", "${HOME}"},
        {"log_level: loud", "debug, info, warning or error"},
        {"shutdown_grace: 10", "with its unit"},
        {"redis:\n  url: http://:${file:secret}@localhost", ":2: redis.url: "},
        {"redis: {url: ''}", "redis.url: "},
        {"redis: {url: 'redis://:hunter2@/1'}", "needs a host"},
        {"redis: {sentinels: [a]}", "needs redis.master"},
        {"redis: {sentinels: [], master: m}", "from 1 to 16"},
        {"redis: {sentinels: [a, ':hunter2@b'], master: m}", "sentinels[1] must be HOST or"},
        {"redis: {sentinels: ['a:0'], master: m}", "sentinels[0] must be HOST or"},
        {"redis: {sentinels: [a], master: m, url: 'redis://b'}", "must name no server"},
        {"redis: {sentinels: [a], master: m, sentinel_user: u}", "needs redis.sentinel_password"},
        {"redis: {sentinels: [a], master: m, seeds: [b]}", "redis.seeds needs"},
        {"redis: {url: 'redis://a', master: m}", "redis.master needs redis.sentinels"},
        {"redis: {seeds: [a]}", "redis.seeds needs"},
        {"redis: {min_replicas: 1}", "needs an external Redis"},
        {"redis: {url: 'redis://a', min_replicas: -1}", "from 0 to 16"},
        {"redis: {max_memory: 64}", "1MB or more"},
        {"redis: {url: 'redis://localhost', max_memory: 1GB}", "is for the embedded Redis"},
        {"redis: {url: 'redis://localhost', ca_file: secret}", "rediss://"},
        {"redis: {accept_durability: none}", "needs redis.url"},
        {"egress:\n  ca_file: ${SECRET}", ":2: egress.ca_file cannot be read"},
        {"topics:\n  - name: orders", ":2: topics[0].name is a short name: set `project`"},
        {"project: p\ntopics:\n  - name: ${SECRET}", ":3: topics[0].name: "},
        {BILLING "  - {name: billing, topic: dead}",
         ":6: subscriptions[1].name is already declared on line 4"},
        {TOPICS "  - name: billing", ":4: subscriptions[0].topic is required"},
        {TOPICS "  - name: billing\n    topic: ordres", ":5: subscriptions[0].topic is not among"},
        {BILLING "    filter: ${SECRET}", ":6: subscriptions[0].filter"},
        {BILLING "    retryPolicy:\n      minimum_backoff: 1s\n      maximumBackoff: 2d",
         ":8: subscriptions[0].retry_policy.maximum_backoff must be from 0s to 24h"},
        {BILLING "    delivery:\n      on_status:\n        302: ack\n        422: drop",
         ":9: subscriptions[0].delivery.on_status.422 must be"},
        {BILLING "    push_config:\n      endpoint: x",
         ":7: Unknown name \"endpoint\" at 'subscriptions[0].push_config': did you mean "
         "\"push_endpoint\"?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i].text, cases[i].words);
}

static void bounds_the_expansion_of_aliases(UNUSED void **state)
{
    struct buffer text = {0};
    buffer_add_text(&text, "x-0: &a0 [x]\n");
    for (int i = 0; i < 60; i++)
        buffer_printf(&text, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    assert_refused(buffer_text(&text), "too large once its aliases");
    buffer_clear(&text);
}

static void add_route(struct buffer *text, int index, int from, int to)
{
    buffer_printf(text,
                  "  - {name: sub%d, topic: projects/p/topics/top%d, dead_letter_policy: "
                  "{dead_letter_topic: projects/p/topics/top%d}}\n",
                  index, from, to);
}

static void refuses_exactly_the_graphs_with_a_cycle(UNUSED void **state)
{
    enum {
        SIZE = 6
    };
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        unsigned reaches[SIZE] = {0};
        struct buffer text = {0};
        bool cycle = false;
        buffer_add_text(&text, "project: p\nsubscriptions:\n");
        for (int i = 0; i < 5; i++) {
            int from = (int)seeded_below(&seed, SIZE);
            int to = (from + 1 + (int)seeded_below(&seed, SIZE - 1)) % SIZE;
            add_route(&text, i, from, to);
            cycle |= reaches[to] >> from & 1;
            for (int start = 0; start < SIZE; start++)
                if (start == from || reaches[start] >> from & 1)
                    reaches[start] |= 1U << to | reaches[to];
        }
        if (cycle)
            assert_refused(buffer_text(&text), "dead_letter_topic closes a cycle");
        else
            config_free(load(buffer_text(&text)));
        buffer_clear(&text);
    }
}

static void loads_ten_thousand_subscriptions_in_a_chain(UNUSED void **state)
{
    struct buffer text = {0};
    buffer_add_text(&text, "project: p\nsubscriptions:\n");
    for (int i = 0; i < 10000; i++)
        add_route(&text, i, i, i + 1);
    struct config *config = load(buffer_text(&text));
    assert_int_equal(config->subscription_count, 10000);
    config_free(config);
    buffer_clear(&text);
}

static void a_damaged_file_loads_or_names_a_line(UNUSED void **state)
{
    static const char noise[] = "{}[]:,-&*<!|>'\"#$~? \n\t";
    uint64_t seed = 6;
    for (int round = 0; round < 2000; round++) {
        char text[] = "x-a: &a {labels: {a: '${COUNT}'}}\n" BILLING "    <<: [*a]\n";
        for (int i = 0; i <= round % 3; i++)
            text[seeded_below(&seed, sizeof text - 1)] =
                noise[seeded_below(&seed, sizeof noise - 1)];
        struct error err;
        const char *path = write_file("penstock.yaml", text);
        struct config *config = config_load(path, NULL, &err);
        if (!config)
            assert_in_range(strtol(err.message + strlen(path) + 1, NULL, 10), 1, 11);
        config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_file_and_an_empty_one_give_the_defaults),
        cmocka_unit_test(a_large_key_file_is_told_its_limit),
        cmocka_unit_test(reads_settings_as_windows_saves_them),
        cmocka_unit_test(expands_references_once),
        cmocka_unit_test(merges_anchors_and_expands_names),
        cmocka_unit_test(errors_give_line_key_and_fix_but_no_secret),
        cmocka_unit_test(bounds_the_expansion_of_aliases),
        cmocka_unit_test(refuses_exactly_the_graphs_with_a_cycle),
        cmocka_unit_test(loads_ten_thousand_subscriptions_in_a_chain),
        cmocka_unit_test(a_damaged_file_loads_or_names_a_line),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
