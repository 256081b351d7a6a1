/* Any text is refused with a reason, or is a filter whose negation gives the opposite answer. */
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "model/filter.h"
#include "support/properties.h"

static void check_negation(const char *text, const struct filter *filter, struct arena *arena)
{
    const char *opposite = arena_printf(arena, "NOT (%s)", text);
    if (filter_is_empty(filter) || strlen(opposite) > FILTER_MAX_SIZE)
        return;
    struct error err;
    const struct filter *negation = filter_parse(opposite, arena, &err);
    CHECK(negation);

    Attribute red = {.key = {1, (uint8_t *)"a"}, .value = {3, (uint8_t *)"red"}};
    Attribute empty = {.key = {1, (uint8_t *)"e"}};
    PubsubMessage message = {.n_attributes = 2, .attributes = (Attribute *[]){&red, &empty}};
    CHECK(filter_matches(filter, &message) != filter_matches(negation, &message));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not in the arena, where a read past its end would go unseen. */
    char *text = strndup((const char *)data, size);
    struct arena arena = {0};
    struct error err = {0};
    const struct filter *filter = filter_parse(text, &arena, &err);
    if (filter)
        check_negation(text, filter, &arena);
    else
        CHECK(err.status == STATUS_INVALID_ARGUMENT && strstr(err.message, "invalid filter"));
    arena_clear(&arena);
    free(text);
    return 0;
}
