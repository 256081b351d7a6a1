#include "http/pace.h"

const struct error pace_too_slow = {STATUS_DEADLINE_EXCEEDED, "The request arrived too slowly."};

micros pace_extend(micros due, size_t size, micros now)
{
    micros latest = now + PACE_PATIENCE;
    if (due >= latest)
        return latest;
    return MIN(latest, due + (micros)size * SECOND / PACE_MIN_BYTES_PER_SECOND);
}
