#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

#define LONGEST_WORD 63

/* Levenshtein's distance, blind to the case of `typed`. */
static size_t edit_distance(const char *known, const char *typed, size_t typed_size)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= typed_size; j++)
        row[j] = j;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= typed_size; j++) {
            size_t replaced = diagonal + (*known != tolower((unsigned char)typed[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[typed_size];
}

bool spelling_offer(struct spelling *spelling, const char *known)
{
    size_t size = strnlen(spelling->typed, LONGEST_WORD);
    size_t tolerance = MAX(2, size / 3);
    size_t distance = edit_distance(known, spelling->typed, size);
    if (distance > tolerance) {
        if (size <= 3 || !strstr(known, spelling->typed))
            return false;
        distance = tolerance + 1; /* part of a word counts only where no slip explains it */
    }
    if (spelling->meant && distance >= spelling->distance)
        return false;
    spelling->meant = known;
    spelling->distance = distance;
    return true;
}
