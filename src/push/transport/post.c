#include "push/transport/post.h"

#include "base/memory.h"

#define LARGE_HEAD (4 * KIB)

struct post *post_new(struct request *request, micros deadline)
{
    struct post *post = memory_resize(NULL, sizeof *post);
    *post = (struct post){.request = *request, .deadline = deadline};
    *request = (struct request){0};
    post_rewind(post);
    return post;
}

void post_free(struct post *post)
{
    request_clear(&post->request);
    free(post->failure);
    free(post);
}

void post_rewind(struct post *post)
{
    post->stage = POST_WAITING;
    post->written = 0;
    reply_reset(&post->reply, post->request.reply);
}

bool post_is_written(const struct post *post)
{
    return post->stage >= POST_WRITTEN;
}

bool post_is_acked_early(const struct post *post)
{
    return post->reply.status / 100 == 2 && !post_is_written(post);
}

bool post_goes_alone(const struct post *post)
{
    return post->request.target.size + post->request.headers.size > LARGE_HEAD;
}

bool post_is_late(const struct post *post, micros now)
{
    return now >= post->deadline || (post->request.start_by && now >= post->request.start_by);
}

void post_fail(struct post *post, struct outcome failure)
{
    post->failure = NEW(struct outcome);
    *post->failure = failure;
}

struct outcome post_outcome(const struct post *post)
{
    return post->failure ? *post->failure : reply_outcome(&post->reply);
}
