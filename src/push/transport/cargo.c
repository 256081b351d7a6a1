#include "push/transport/cargo.h"

#include <utlist.h>

/* Bodies on one connection share its flow control and its TCP window, so large ones spread out. */
#define MOST_UNWRITTEN (256 * KIB)

#define WORTH_UNLOADING (16 * KIB)
#define MOST_REFUSALS 3

void cargo_add(struct cargo *cargo, struct post *post)
{
    DL_APPEND(cargo->waiting, post);
    cargo->count++;
    cargo->unwritten += post->request.body.size;
}

bool cargo_has_room(const struct cargo *cargo, int limit)
{
    const struct post *first = cargo->begun ? cargo->begun : cargo->waiting;
    return !first ||
           (cargo->count < limit && cargo->unwritten < MOST_UNWRITTEN && !post_goes_alone(first));
}

struct post *cargo_begin(struct cargo *cargo)
{
    struct post *post = cargo->waiting;
    DL_DELETE(cargo->waiting, post);
    DL_APPEND(cargo->begun, post);
    cargo->begun_count++;
    post->stage = POST_BEGUN;
    return post;
}

/* An endpoint that hangs should not keep memory from the others. */
void cargo_note_written(struct cargo *cargo, struct post *post)
{
    struct request *request = &post->request;
    cargo->unwritten -= request->body.size;
    post->stage = POST_WRITTEN;
    if (!request->on_unloaded || request->body.size <= WORTH_UNLOADING)
        return;
    post->stage = POST_UNLOADED;
    buffer_clear(&request->body);
    request->on_unloaded(request->arg);
}

static void take_off(struct cargo *cargo, struct post *post)
{
    struct post **list = post->stage == POST_WAITING ? &cargo->waiting : &cargo->begun;
    DL_DELETE(*list, post);
    cargo->count--;
    cargo->begun_count -= list == &cargo->begun;
    if (!post_is_written(post))
        cargo->unwritten -= post->request.body.size;
}

static void finish(struct cargo *cargo, struct post *post)
{
    take_off(cargo, post);
    cargo->destination->on_done(post);
}

void cargo_fail(struct cargo *cargo, struct post *post, struct outcome failure)
{
    post_fail(post, failure);
    finish(cargo, post);
}

void cargo_drop_late(struct cargo *cargo, struct post *post)
{
    cargo_fail(cargo, post, outcome_failure(OUTCOME_NOT_SENT, "it waited too long"));
}

void cargo_conclude(struct cargo *cargo, struct post *post, enum outcome_kind otherwise,
                    const char *detail)
{
    if (post->reply.status)
        finish(cargo, post);
    else
        cargo_fail(cargo, post, outcome_failure(otherwise, detail));
}

void cargo_abandon(struct cargo *cargo, struct post *post, enum outcome_kind otherwise)
{
    if (post_is_acked_early(post))
        cargo_fail(cargo, post, outcome_failure(otherwise, NULL));
    else
        cargo_conclude(cargo, post, otherwise, NULL);
}

void cargo_return(struct cargo *cargo, struct post *post, bool is_refusal)
{
    post->refusals += is_refusal;
    if (post->stage == POST_UNLOADED || post->refusals > MOST_REFUSALS) {
        cargo_fail(cargo, post,
                   outcome_failure(is_refusal ? OUTCOME_DECLINED : OUTCOME_NOT_SENT, NULL));
    } else if (post_is_late(post, clock_now())) {
        /* Its deadline would cut short a dial that others await. */
        cargo_drop_late(cargo, post);
    } else {
        take_off(cargo, post);
        post_rewind(post);
        DL_APPEND(cargo->returned, post);
    }
}
