#include "api/survey.h"

#include "base/memory.h"
#include "queue/catalog.h"

#define AT_ONCE 64

struct question {
    struct survey *survey;
    size_t index;
};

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
        survey_run(survey);
}

void survey_run(struct survey *survey)
{
    bool has_failed = survey->failure.status != STATUS_OK;
    for (; !has_failed && survey->unanswered < AT_ONCE && survey->next < survey->count;
         survey->next++) {
        const struct resource *subscription =
            catalog_get(survey->queue->catalog, survey->subscriptions[survey->next], NULL);
        if (!subscription)
            continue;
        struct question *question = NEW(struct question);
        *question = (struct question){survey, survey->next};
        survey->unanswered++;
        backlog_read(survey->queue, subscription, BACKLOG_CURRENT_FAILURE, on_backlog, question);
    }
    if (survey->unanswered == 0)
        survey->done(survey->arg, has_failed ? &survey->failure : NULL);
}

void survey_stop(struct survey *survey)
{
    survey->next = survey->count;
}
