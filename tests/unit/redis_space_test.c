#include "support/unit.h"

#include "base/macros.h"
#include "redis/space.h"

#define MEGABYTES ((int64_t)MIB)

/* A disk that holds only Redis's file, with rewrites that take no time. */
struct model {
    struct space space;
    int rewrites;
};

static struct model model_of(int64_t disk_size)
{
    return (struct model){.space = {.disk_size = disk_size, .disk_free = disk_size}};
}

static void append(struct model *model, int64_t size, int64_t data_change)
{
    struct space *space = &model->space;
    space->data_size += data_change;
    space->file_size += size;
    space->disk_free -= size;
    assert_true(space->disk_free > 0);
    if (!space_wants_rewrite(space))
        return;
    assert_true(space->disk_free > space->data_size);
    space->file_size = space->rewritten_size = space->data_size;
    space->disk_free = space->disk_size - space->file_size;
    model->rewrites++;
}

static void a_growing_backlog_is_never_copied_while_there_is_room(UNUSED void **state)
{
    struct model model = model_of(100000 * MEGABYTES);
    for (int i = 0; i < 10000; i++)
        append(&model, MEGABYTES, MEGABYTES);
    assert_int_equal(model.rewrites, 0);
}

static void a_steady_flow_is_never_refused_and_seldom_rewritten(UNUSED void **state)
{
    struct model small = model_of(64 * MEGABYTES), large = model_of(100000 * MEGABYTES);
    for (int i = 0; i < 1000; i++) {
        append(&small, MEGABYTES, 0);
        append(&large, MEGABYTES, 0);
        assert_true(space_has_room(&small.space));
    }
    assert_in_range(large.rewrites, 1, 8);
}

static void a_rewrite_that_cannot_fit_is_not_started(UNUSED void **state)
{
    struct space space = {.disk_size = 10000 * MEGABYTES,
                          .disk_free = 500 * MEGABYTES,
                          .data_size = 600 * MEGABYTES,
                          .file_size = 5000 * MEGABYTES};
    assert_false(space_has_room(&space));
    assert_false(space_wants_rewrite(&space));
}

static void any_disk_fills_drains_and_has_room_again(UNUSED void **state)
{
    for (uint64_t run = 1; run <= 200; run++) {
        uint64_t seed = run;
        int64_t disk_size = (int64_t)(16 + seeded_below(&seed, 1U << run % 15)) * MEGABYTES;
        uint64_t largest_step = (uint64_t)MIN(disk_size / 64, 16 * MEGABYTES);
        struct model model = model_of(disk_size);
        for (int round = 0; round < 3; round++) {
            assert_true(space_has_room(&model.space));
            while (space_has_room(&model.space)) {
                int64_t size = (int64_t)seeded_below(&seed, largest_step);
                append(&model, size, size);
            }
            assert_true(model.space.data_size > disk_size / 4);
            while (model.space.data_size > 0) { /* retries append without freeing anything */
                int64_t size = (int64_t)seeded_below(&seed, largest_step);
                append(&model, size,
                       seeded_below(&seed, 2) ? 0 : -MIN(size, model.space.data_size));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_growing_backlog_is_never_copied_while_there_is_room),
        cmocka_unit_test(a_steady_flow_is_never_refused_and_seldom_rewritten),
        cmocka_unit_test(a_rewrite_that_cannot_fit_is_not_started),
        cmocka_unit_test(any_disk_fills_drains_and_has_room_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
