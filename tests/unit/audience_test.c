#include "support/unit.h"

#include <string.h>

#include "base/macros.h"
#include "queue/audience.h"
#include "queue/batching.h"

#define RECIPIENTS 40

static const char *const keys[] = {"a", "b", "c"};
static const char *const values[] = {"", "x", "xy"};

#define PICK(seed, list) (list)[seeded_below(seed, COUNT_OF(list))]

static const char *random_test(uint64_t *seed, struct arena *arena)
{
    static const char *const prefixes[] = {"", "", "", "NOT "};
    static const char *const signs[] = {"=", "=", "=", "!="};
    return arena_printf(arena, "%sattributes.%s %s \"%s\"", PICK(seed, prefixes), PICK(seed, keys),
                        PICK(seed, signs), PICK(seed, values));
}

static const struct filter *random_filter(uint64_t *seed, struct arena *arena)
{
    const char *a = random_test(seed, arena), *b = random_test(seed, arena);
    const char *const texts[] = {
        "",
        a,
        arena_printf(arena, "%s AND %s", a, b),
        arena_printf(arena, "%s OR %s", a, b),
        arena_printf(arena, "NOT (%s AND %s)", a, b),
        arena_printf(arena, "attributes:c AND (%s AND (%s))", a, b),
    };
    struct error err;
    const struct filter *filter = filter_parse(PICK(seed, texts), arena, &err);
    assert_non_null(filter);
    return filter;
}

static ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), text[0] ? (uint8_t *)text : NULL};
}

/* A key may repeat, as it may on the wire. */
static PubsubMessage *random_message(uint64_t *seed, struct arena *arena)
{
    PubsubMessage *message = ARENA_NEW(arena, PubsubMessage);
    message->n_attributes = seeded_below(seed, 5);
    message->attributes = ARENA_ARRAY(arena, Attribute *, message->n_attributes);
    for (size_t i = 0; i < message->n_attributes; i++) {
        message->attributes[i] = ARENA_NEW(arena, Attribute);
        message->attributes[i]->key = bytes_of(PICK(seed, keys));
        message->attributes[i]->value = bytes_of(PICK(seed, values));
    }
    return message;
}

static void note_share(void *arg, uint64_t subscription, uint32_t mask)
{
    uint32_t *shares = arg;
    assert_int_equal(shares[subscription], 0);
    assert_int_not_equal(mask, 0);
    shares[subscription] = mask;
}

static void assert_dealt_fairly(const struct audience *audience, const struct recipient *recipients,
                                uint64_t *seed, struct arena *arena)
{
    PubsubMessage *messages[BATCH_MESSAGES];
    Batch batch = {.messages = messages, .n_messages = 1 + seeded_below(seed, BATCH_MESSAGES)};
    for (size_t i = 0; i < batch.n_messages; i++)
        messages[i] = random_message(seed, arena);

    uint32_t shares[RECIPIENTS] = {0};
    audience_deal(audience, &batch, note_share, shares);
    for (size_t r = 0; r < RECIPIENTS; r++)
        for (size_t i = 0; i < batch.n_messages; i++)
            assert_int_equal(shares[r] >> i & 1,
                             recipients[r].filter &&
                                 filter_matches(recipients[r].filter, messages[i]));
}

static void each_gets_what_its_filter_matches_as_they_come_and_go(UNUSED void **state)
{
    uint64_t seed = 8;
    struct arena arena = {0};
    struct audience audience = {0};
    struct recipient recipients[RECIPIENTS] = {0};
    for (int step = 0; step < 2000; step++) {
        size_t index = seeded_below(&seed, RECIPIENTS);
        struct recipient *recipient = &recipients[index];
        if (recipient->filter) {
            audience_leave(&audience, recipient);
            recipient->filter = NULL;
        } else {
            *recipient = (struct recipient){index, .filter = random_filter(&seed, &arena)};
            audience_join(&audience, recipient);
        }
        assert_dealt_fairly(&audience, recipients, &seed, &arena);
    }

    for (size_t i = 0; i < RECIPIENTS; i++)
        if (recipients[i].filter)
            audience_leave(&audience, &recipients[i]);
    assert_null(audience.sections);
    assert_null(audience.always_asked);
    arena_clear(&arena);
}

static void a_filter_is_found_by_its_rarest_requirement(UNUSED void **state)
{
    struct arena arena = {0};
    struct error err;
    struct audience audience = {0};
    struct recipient recipients[3];
    for (size_t i = 0; i < COUNT_OF(recipients); i++) {
        const char *text =
            arena_printf(&arena, "attributes.type = \"paid\" AND attributes.tenant = \"%zu\"", i);
        recipients[i] = (struct recipient){i, .filter = filter_parse(text, &arena, &err)};
        audience_join(&audience, &recipients[i]);
    }
    assert_null(audience.always_asked);
    for (size_t i = 0; i < COUNT_OF(recipients); i++) {
        assert_null(recipients[i].next);
        audience_leave(&audience, &recipients[i]);
    }
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gets_what_its_filter_matches_as_they_come_and_go),
        cmocka_unit_test(a_filter_is_found_by_its_rarest_requirement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
