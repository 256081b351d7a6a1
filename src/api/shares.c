#include "api/shares.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"

struct share {
    struct share *prev, *next;
    size_t calls, held;
    char party[];
};

static struct share *find(const struct shares *shares, const char *party)
{
    struct share *share = shares->list;
    while (share && strcmp(share->party, party) != 0)
        share = share->next;
    return share;
}

struct share *shares_join(struct shares *shares, const char *party)
{
    struct share *share = find(shares, party);
    if (!share) {
        size_t size = strlen(party) + 1;
        share = memory_zeroed(1, sizeof *share + size);
        memcpy(share->party, party, size);
        DL_APPEND(shares->list, share);
        shares->count++;
    }
    share->calls++;
    return share;
}

void shares_leave(struct shares *shares, struct share *share)
{
    if (--share->calls > 0)
        return;
    DL_DELETE(shares->list, share);
    shares->count--;
    free(share);
}

void shares_charge(struct shares *shares, struct share *share, size_t before, size_t after)
{
    shares->held += after - before;
    share->held += after - before;
}

static bool is_within_part(const struct shares *shares, const char *party, size_t size)
{
    const struct share *share = find(shares, party);
    size_t parties = shares->count + (share ? 0 : 1);
    return (share ? share->held : 0) + size <= SHARES_POOL / parties;
}

bool shares_admit(const struct shares *shares, const char *party, size_t size, struct error *err)
{
    size_t total = shares->held + size;
    return total <= SHARES_POOL ||
           (total <= 2 * SHARES_POOL && is_within_part(shares, party, size)) ||
           error_set(err, STATUS_UNAVAILABLE,
                     "The server holds too many unfinished requests (limit: %zu bytes). Try again.",
                     SHARES_POOL);
}
