#include "api/survey.h"

#include "base/memory.h"
#include "queue/catalog.h"

#define AT_ONCE 64

struct question {
    struct survey *survey;
    size_t index;
};

static void ask_next(struct survey *survey);

static void on_backlog(void *arg, const struct backlog *backlog, const struct error *err)
{
    struct question *question = arg;
    struct survey *survey = question->survey;
    const struct resource *subscription =
        catalog_get(survey->queue->catalog, survey->subscriptions[question->index], NULL);
    if (subscription && err)
        survey->failure = *err;
    else if (subscription)
        survey->found(survey->arg, question->index, subscription, backlog);
    free(question);
    if (--survey->unanswered == 0)
        ask_next(survey);
}

static void ask_next(struct survey *survey)
{
    bool has_failed = survey->failure.status != STATUS_OK;
    if (has_failed || survey->next == survey->count) {
        survey->done(survey->arg, has_failed ? &survey->failure : NULL);
        return;
    }
    for (; survey->unanswered < AT_ONCE && survey->next < survey->count; survey->unanswered++) {
        struct question *question = NEW(struct question);
        *question = (struct question){survey, survey->next++};
        inspect_backlog_briefly(survey->queue, survey->subscriptions[question->index], on_backlog,
                                question);
    }
}

void survey_start(struct survey *survey)
{
    ask_next(survey);
}
