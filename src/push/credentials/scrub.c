#include "push/credentials/scrub.h"

#include <string.h>

#include "base/memory.h"

#define PIECE 8

void scrub_note(struct buffer *secrets, const char *secret)
{
    if (secret[0])
        buffer_add(secrets, secret, strlen(secret) + 1);
}

static void hide(char *text, const char *original, size_t size, bool was_cut, const char *secret)
{
    size_t length = strlen(secret), piece = MIN(length, PIECE);
    for (size_t at = 0; at < size; at++) {
        size_t left = size - at;
        if (left >= piece ? memmem(secret, length, original + at, piece) != NULL
                          : was_cut && memcmp(secret, original + at, left) == 0)
            memset(text + at, '*', MIN(piece, left));
    }
}

void scrub_text(char *text, size_t size, bool was_cut, const struct buffer *secrets)
{
    if (size == 0 || secrets->size == 0)
        return;
    char *original = memcpy(memory_resize(NULL, size), text, size);
    for (size_t at = 0; at < secrets->size; at += strlen(secrets->data + at) + 1)
        hide(text, original, size, was_cut, secrets->data + at);
    free(original);
}
