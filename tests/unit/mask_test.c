#include "model/mask.h"
#include "model/requests.pb-c.h"
#include "support/samples.h"
#include "support/unit.h"

#define LABELS "'labels':{'a':'b'}"
#define DELIVERY "'delivery':{'maxInFlight':3,'keepAttempts':4}"
#define BEFORE "{" LABELS "," DELIVERY "}"

static bool update(Subscription *target, const char *source, const char *mask, struct error *err)
{
    UpdateSubscriptionRequest *request =
        sample(&update_subscription_request__descriptor,
               arena_printf(&samples, "{'subscription':%s,'updateMask':'%s'}", source, mask));
    return mask_apply(&target->base, &request->subscription->base, request->update_mask, &samples,
                      err);
}

static void changes_only_what_is_masked(UNUSED void **state)
{
    static const struct {
        const char *source, *mask, *after;
    } cases[] = {
        {"{'ackDeadlineSeconds':9,'labels':{'c':'d'}}", "ackDeadlineSeconds",
         "{'ackDeadlineSeconds':9," LABELS "," DELIVERY "}"},
        {"{}", "labels,delivery", "{}"},
        {"{'delivery':{'maxInFlight':7}}", "delivery.max_in_flight",
         "{" LABELS ",'delivery':{'maxInFlight':7,'keepAttempts':4}}"},
        {"{}", "delivery.maxInFlight", "{" LABELS ",'delivery':{'keepAttempts':4}}"},
        {"{}", "retry_policy.minimum_backoff", BEFORE},
        {"{'retryPolicy':{'minimumBackoff':'1s','maximumBackoff':'2s'}}",
         "retryPolicy.maximumBackoff",
         "{" LABELS ",'retryPolicy':{'maximumBackoff':'2s'}," DELIVERY "}"},
        {"{'delivery':{'maxInFlight':7}}", "delivery,delivery.maxInFlight",
         "{" LABELS ",'delivery':{'maxInFlight':7}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Subscription *target = sample(&subscription__descriptor, BEFORE);
        struct error err;
        assert_true(update(target, cases[i].source, cases[i].mask, &err));
        assert_string_equal(sample_json(target), cases[i].after);
    }
}

static void a_refused_mask_changes_nothing(UNUSED void **state)
{
    static const struct {
        const char *mask, *words;
    } cases[] = {
        {"", "update_mask must name"},
        {"labels,topic", "\"topic\", which is immutable"},
        {"enableMessageOrdering", "immutable"},
        {"state", "output only"},
        {"labels,nope", "not a known field"},
        {"labels.key", "not a known field"},
        {"delivery.", "not a known field"},
        {"message_retention_duration.seconds", "not a known field"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Subscription *target = sample(&subscription__descriptor, BEFORE);
        struct error err;
        assert_false(update(target, "{}", cases[i].mask, &err));
        assert_mentions(&err, cases[i].words);
        assert_string_equal(sample_json(target), BEFORE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_only_what_is_masked),
        cmocka_unit_test(a_refused_mask_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
