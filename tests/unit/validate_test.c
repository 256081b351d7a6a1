#include <math.h>

#include "model/names.h"
#include "model/policy.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"
#include "support/samples.h"
#include "support/unit.h"

#define NAMES "'name':'projects/p/subscriptions/sub','topic':'projects/p/topics/top'"
#define PUSH "'pushConfig':{'pushEndpoint':'https://a.example/'}"
#define DEAD "'deadLetterTopic':'projects/p/topics/dead'"
#define PULL "'pushConfig':{},'ackDeadlineSeconds':10"
#define WEEK "'messageRetentionDuration':'604800s'"

struct example {
    const char *given, *expected;
};

static Subscription *subscription_with(const char *fields)
{
    return sample(&subscription__descriptor, arena_printf(&samples, "{" NAMES ",%s}", fields));
}

static void checks_names(UNUSED void **state)
{
    static const char *const bad[] = {
        "",
        "orders",
        "projects/p",
        "projects//topics/abc",
        "projects/{p}/topics/abc",
        "projects/p/topics/ab",
        "projects/p/topics/1bc",
        "projects/p/topics/google",
        "projects/p/topics/abc/d",
        "projects/p/topics/caf\u00e9",
        "projects/p/snapshots/abc",
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(name_check(bad[i], KIND_TOPIC, &err));
    const char *name = "projects/example.com:p-1/topics/caf%C3%A9+~._";
    assert_true(name_check(name, KIND_TOPIC, &err));
    assert_string_equal(name_id(name), "caf%C3%A9+~._");
    assert_string_equal(name_project(name, &samples), "example.com:p-1");
    assert_true(
        name_check(arena_printf(&samples, "projects/p/topics/a%0254d", 0), KIND_TOPIC, &err));
    assert_false(
        name_check(arena_printf(&samples, "projects/p/topics/a%0255d", 0), KIND_TOPIC, &err));
    assert_true(name_check_project("projects/123", &err));
    assert_false(name_check_project("projects/p/topics", &err));
}

static void fills_defaults_once(UNUSED void **state)
{
    static const struct example cases[] = {
        {"'state':1,'topicMessageRetentionDuration':'9s'", PULL "," WEEK},
        {"'bigqueryConfig':{},'deadLetterPolicy':{},'pushConfig':{'oidcToken':{}}", PULL "," WEEK},
        {PUSH, PUSH ",'ackDeadlineSeconds':60," WEEK},
        {"'labels':{'b':'','a':'1'}", PULL "," WEEK ",'labels':{'a':'1','b':''}"},
        {"'expirationPolicy':{'ttl':'2s'}",
         PULL ",'messageRetentionDuration':'2s','expirationPolicy':{'ttl':'2s'}"},
        {"'deadLetterPolicy':{" DEAD "}",
         PULL "," WEEK ",'deadLetterPolicy':{" DEAD ",'maxDeliveryAttempts':5}"},
        {"'retryPolicy':{}",
         PULL "," WEEK ",'retryPolicy':{'minimumBackoff':'10s','maximumBackoff':'600s'}"},
        {"'retryPolicy':{'maximumBackoff':'1s'}",
         PULL "," WEEK ",'retryPolicy':{'minimumBackoff':'1s','maximumBackoff':'1s'}"},
        {"'retryPolicy':{'minimumBackoff':'24h'}",
         PULL "," WEEK ",'retryPolicy':{'minimumBackoff':'86400s','maximumBackoff':'86400s'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Subscription *subscription = subscription_with(cases[i].given);
        const char *expected = arena_printf(&samples, "{" NAMES ",%s}", cases[i].expected);
        for (int pass = 0; pass < 2; pass++) {
            struct error err;
            assert_true(validate_subscription(subscription, &samples, &err));
            assert_string_equal(sample_json(subscription), expected);
        }
    }
}

static void refuses_a_subscription_by_field(UNUSED void **state)
{
    static const struct example cases[] = {
        {"'ackDeadlineSeconds':601", "ack_deadline_seconds must be from 1 to 600"},
        {"'ackDeadlineSeconds':-1", "ack_deadline_seconds must"},
        {"'messageRetentionDuration':'0.9s'", "message_retention_duration must be from 1s"},
        {"'messageRetentionDuration':'31d1s'", "message_retention_duration must"},
        {"'messageRetentionDuration':'2d','expirationPolicy':{'ttl':'1d'}", "ttl must be at least"},
        {"'retryPolicy':{'minimumBackoff':'-0.000000001s'}", "minimum_backoff must be from"},
        {"'retryPolicy':{'minimumBackoff':'2s','maximumBackoff':'1s'}", "must not exceed"},
        {"'deadLetterPolicy':{'maxDeliveryAttempts':5}", "dead_letter_topic is required"},
        {"'deadLetterPolicy':{'deadLetterTopic':'projects/p/topics/top'}", "must differ"},
        {"'deadLetterPolicy':{" DEAD ",'maxDeliveryAttempts':101}", "from 1 to 100"},
        {"'labels':{'Team':'a'}", "labels.Team must"},
        {"'filter':'data = 1'", "filter"},
        {"'detached':true", "detached"},
        {"'pushConfig':{'pushEndpoint':'http://a.example/'}", "allow_plaintext"},
        {"'pushConfig':{'attributes':{'x':'v1'}}", "only x-goog-version"},
        {"'pushConfig':{'noWrapper':{},'pubsubWrapper':{}}", "push_config.no_wrapper cannot go"},
        {"'pushConfig':{'oidcToken':{'audience':'a'}}", "push_config.oidc_token.service_account"},
        {"'pushConfig':{'noWrapper':{}},'delivery':{'format':'cloudevents'}",
         "delivery.format cannot go"},
        {"'pushConfig':{'pushEndpoint':'https://a'},'delivery':{'contentType':'a/b'}",
         "delivery.content_type is for raw"},
        {"'delivery':{'httpVersion':'3'}", "delivery.http_version must be"},
        {"'delivery':{'contentType':'a\\nb'}", "delivery.content_type must be"},
        {"'delivery':{'format':'xml'}", "delivery.format must be"},
        {"'delivery':{'method':'POST /'}", "delivery.method must be"},
        {"'delivery':{'headers':{'a b':'c'}}", "delivery.headers.a b is not the name"},
        {"'delivery':{'headers':{'a':'b\\r'}}", "delivery.headers.a must be"},
        {"'delivery':{'headers':{'a':'','A':''}}", "delivery.headers.A is given twice"},
        {"'delivery':{'headers':{'HOST':'a'}}", "delivery.headers.HOST is a header that only"},
        {"'delivery':{'headers':{'authorization':'a'}}", "delivery.headers.authorization would be"},
        {"'delivery':{'credentials':['a','a']}", "delivery.credentials[1] is given twice"},
        {"'delivery':{'credentials':['${A}']}", "delivery.credentials[0]: a credential"},
        {"'messageTransforms':[{}]", "message_transforms is not supported"},
        {"'enableExactlyOnceDelivery':true", "enable_exactly_once_delivery is not supported"},
        {"'tags':{'a':'b'}", "tags is not supported"},
        {"'delivery':{'maxInFlight':10001}", "delivery.max_in_flight"},
        {"'delivery':{'maxPerSecond':-1}", "delivery.max_per_second"},
        {"'delivery':{'keepAttempts':100001}", "delivery.keep_attempts"},
        {"'delivery':{'onStatus':{'42x':'ack'}}", "on_status.42x is not a status"},
        {"'delivery':{'onStatus':{'422':'drop'}}", "on_status.422 must be ack"},
        {"'delivery':{'onStatus':{'timeout':'dead_letter'}}", "needs a dead_letter_policy"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(validate_subscription(subscription_with(cases[i].given), &samples, &err));
        assert_mentions(&err, cases[i].expected);
    }
}

static void refuses_what_only_protobuf_can_say(UNUSED void **state)
{
    struct error err;
    Subscription *subscription = subscription_with("'delivery':{},'labels':{'a':'','b':''}");
    subscription->delivery->max_per_second = NAN;
    assert_false(validate_subscription(subscription, &samples, &err));
    assert_mentions(&err, "max_per_second");
    subscription->labels[1]->key = "a";
    assert_false(validate_subscription(subscription, &samples, &err));
    assert_mentions(&err, "labels.a is given twice");
    subscription->push_config = wire_unpack(&push_config__descriptor, "\110\1", 2, &samples, &err);
    assert_false(validate_subscription(subscription, &samples, &err));
    assert_mentions(&err, "push_config.#9 is a field of PushConfig");
}

static void only_an_update_may_lack_its_topic(UNUSED void **state)
{
    struct error err;
    Subscription *subscription = subscription_with(PUSH);
    subscription->topic = NAME_DELETED_TOPIC;
    assert_false(validate_subscription(subscription, &samples, &err));
    subscription->detached = true;
    assert_true(validate_subscription_update(subscription, &samples, &err));
    assert_true(subscription->detached);
}

static void checks_topics(UNUSED void **state)
{
    static const struct example cases[] = {
        {"'messageRetentionDuration':'1s','delivery':{'idempotencyWindow':'7d'}", NULL},
        {"'messageStoragePolicy':{},'tags':{},'messageTransforms':[]", NULL},
        {"'messageRetentionDuration':'32d'", "message_retention_duration"},
        {"'kmsKeyName':'k'", "kms_key_name is not supported"},
        {"'schemaSettings':{'schema':'s'}", "schema_settings is not supported"},
        {"'delivery':{'idempotencyWindow':'8d'}", "delivery.idempotency_window"},
        {"'delivery':{'maxBacklogBytes':-1}", "delivery.max_backlog_bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *json =
            arena_printf(&samples, "{'name':'projects/p/topics/top',%s}", cases[i].given);
        Topic *topic = wire_copy(sample(&topic__descriptor, json), &samples);
        struct error err;
        assert_int_equal(validate_topic(topic, &err), !cases[i].expected);
        if (cases[i].expected)
            assert_mentions(&err, cases[i].expected);
    }
}

static void checks_each_message(UNUSED void **state)
{
    const struct example cases[] = {
        {"'attributes':{'googclient_x':'','penstock-deliver-at':'2030-01-31T09:00:00Z'}", NULL},
        {arena_printf(&samples, "'attributes':{'%0256d':'%01024d'},'orderingKey':'%01024d'", 0, 0,
                      0),
         NULL},
        {arena_printf(&samples, "'attributes':{'%0257d':''}", 0), "keys of 1 to 256"},
        {arena_printf(&samples, "'attributes':{'k':'%01025d'}", 0), "attributes.k must be at most"},
        {arena_printf(&samples, "'data':'AA','orderingKey':'%01025d'", 0), "ordering_key"},
        {"'orderingKey':'o'", "messages[0].data is empty"},
        {"'attributes':{'':'v'}", "keys of 1 to 256"},
        {"'attributes':{'google':'v'}", "reserved"},
        {"'attributes':{'penstock-deliver-at':'tomorrow'}", "RFC 3339"},
        {"'attributes':{'penstock-idempotency-key':''}", "must not be empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PubsubMessage *message =
            sample(&pubsub_message__descriptor, arena_printf(&samples, "{%s}", cases[i].given));
        struct error err;
        assert_int_equal(validate_messages(&message, 1, &err), !cases[i].expected);
        if (cases[i].expected)
            assert_mentions(&err, cases[i].expected);
    }
}

static void checks_a_publish_as_a_whole(UNUSED void **state)
{
    static uint8_t data[MAX_PUBLISH_BYTES / MAX_PUBLISH_MESSAGES + 1];
    PubsubMessage message = PUBSUB_MESSAGE__INIT, *messages[MAX_PUBLISH_MESSAGES + 1];
    message.data = (ProtobufCBinaryData){sizeof data - 1, data};
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i] = &message;
    struct error err;
    assert_true(validate_messages(messages, MAX_PUBLISH_MESSAGES, &err));
    assert_false(validate_messages(messages, 0, &err));
    assert_false(validate_messages(messages, MAX_PUBLISH_MESSAGES + 1, &err));
    assert_mentions(&err, "not 1001");
    message.data.len++;
    assert_false(validate_messages(messages, MAX_PUBLISH_MESSAGES, &err));
    assert_mentions(&err, "10000000 bytes in all");

    messages[0] = sample(&pubsub_message__descriptor, "{'attributes':{'a':'','b':''}}");
    messages[0]->attributes[1]->key.data[0] = 'a';
    assert_false(validate_messages(messages, 1, &err));
    assert_mentions(&err, "attributes.a is given twice");
    messages[0]->attributes[1]->key.data[0] = 0xff;
    assert_false(validate_messages(messages, 1, &err));
    assert_mentions(&err, "UTF-8");
}

static void a_code_beats_its_class(UNUSED void **state)
{
    const Subscription *plain = subscription_with(PUSH);
    for (int status = 0; status < 1000; status++)
        assert_int_equal(policy_verdict(plain, status, false),
                         status >= 200 && status <= 299 ? VERDICT_ACK : VERDICT_RETRY);
    const Subscription *ruled = subscription_with("'delivery':{'onStatus':{'4xx':'dead_letter','"
                                                  "429':'retry','202':'retry','timeout':'ack'}}");
    assert_int_equal(policy_verdict(ruled, 404, false), VERDICT_DEAD_LETTER);
    assert_int_equal(policy_verdict(ruled, 429, false), VERDICT_RETRY);
    assert_int_equal(policy_verdict(ruled, 202, false), VERDICT_RETRY);
    assert_int_equal(policy_verdict(ruled, 200, false), VERDICT_ACK);
    assert_int_equal(policy_verdict(ruled, 0, true), VERDICT_ACK);
    assert_int_equal(policy_verdict(ruled, 0, false), VERDICT_RETRY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_names),
        cmocka_unit_test(fills_defaults_once),
        cmocka_unit_test(refuses_a_subscription_by_field),
        cmocka_unit_test(refuses_what_only_protobuf_can_say),
        cmocka_unit_test(only_an_update_may_lack_its_topic),
        cmocka_unit_test(checks_topics),
        cmocka_unit_test(checks_each_message),
        cmocka_unit_test(checks_a_publish_as_a_whole),
        cmocka_unit_test(a_code_beats_its_class),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
