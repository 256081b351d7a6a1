#include "push/credentials/token_schedule.h"

#include "base/macros.h"

#define LONGEST_MARGIN MINUTE
#define LONGEST_WAIT_AFTER_FAILURE (30 * SECOND)
#define LONGEST_WAIT_AFTER_REJECTION (5 * MINUTE)

/* 0, then 1 s, doubling. */
static micros wait_after(int setbacks, micros longest)
{
    return setbacks == 0 ? 0 : MIN(SECOND << MIN(setbacks - 1, 20), longest);
}

bool token_schedule_fetched(struct token_schedule *schedule, micros asked_at, micros lifetime,
                            micros now)
{
    /* The margin is for a request's way to the endpoint. */
    micros usable_until = asked_at + lifetime - MIN(lifetime / 5, LONGEST_MARGIN);
    if (usable_until <= now)
        return false;
    *schedule = (struct token_schedule){
        .asked_at = asked_at,
        .usable_until = usable_until,
        .fetch_at = now + (usable_until - now) * 3 / 4,
        .rejections = schedule->is_rejected ? schedule->rejections : 0,
    };
    return true;
}

void token_schedule_failed(struct token_schedule *schedule, micros now)
{
    schedule->fetch_at = now + wait_after(++schedule->failures, LONGEST_WAIT_AFTER_FAILURE);
}

void token_schedule_rejected(struct token_schedule *schedule, micros now)
{
    if (schedule->is_rejected)
        return;
    schedule->is_rejected = true;
    micros wait = wait_after(schedule->rejections++, LONGEST_WAIT_AFTER_REJECTION);
    if (schedule->failures == 0)
        schedule->fetch_at = MIN(schedule->fetch_at, MAX(now, schedule->asked_at + wait));
}
