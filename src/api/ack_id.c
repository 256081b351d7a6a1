#include "api/ack_id.h"

#include <string.h>

#include "queue/batching.h"

#define NUMBER_DIGITS 14
#define INDEX_DIGITS 2

static const char digits[] = "0123456789abcdef";

static char *write_hex(char *at, uint64_t number, int length)
{
    for (int i = length; i-- > 0; number >>= 4)
        at[i] = digits[number & 15];
    return at + length;
}

static uint64_t read_hex(const char *at, int length)
{
    uint64_t number = 0;
    for (int i = 0; i < length; i++)
        number = number << 4 | (uint64_t)(at[i] <= '9' ? at[i] - '0' : at[i] - 'a' + 10);
    return number;
}

char *ack_id_format(struct claim claim, struct arena *arena)
{
    char *text = arena_alloc(arena, ACK_ID_LENGTH + 1);
    char *at = write_hex(text, claim.batch, NUMBER_DIGITS);
    at = write_hex(at, (uint64_t)__builtin_ctz(claim.mask), INDEX_DIGITS);
    *write_hex(at, claim.token, NUMBER_DIGITS) = '\0';
    return text;
}

bool ack_id_parse(const char *text, struct claim *out)
{
    if (strspn(text, digits) != ACK_ID_LENGTH || text[ACK_ID_LENGTH])
        return false;
    uint64_t index = read_hex(text + NUMBER_DIGITS, INDEX_DIGITS);
    uint64_t token = read_hex(text + NUMBER_DIGITS + INDEX_DIGITS, NUMBER_DIGITS);
    if (index >= BATCH_MESSAGES || token == 0) /* 0 is the token of a message never leased */
        return false;
    *out = (struct claim){read_hex(text, NUMBER_DIGITS), token, (uint32_t)1 << index};
    return true;
}
