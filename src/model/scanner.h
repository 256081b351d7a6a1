/* scanner.h - the words, symbols and strings of a filter's text. Space may come before each. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"

/* Borrows all that it points to. The text is UTF-8. */
struct scanner {
    const char *text;
    const char *next;
    struct arena *arena; /* for keys and strings */
    struct error *err;
};

bool scanner_at_end(struct scanner *scanner);

/* Whether `token` comes next. A word must not run on into another. */
bool scanner_sees(struct scanner *scanner, const char *token);

/* The same, and steps over it. */
bool scanner_accept(struct scanner *scanner, const char *token);

/* The rest set the error when they return false. */
bool scanner_expect(struct scanner *scanner, const char *token);
bool scanner_string(struct scanner *scanner, ProtobufCBinaryData *string);
bool scanner_key(struct scanner *scanner, ProtobufCBinaryData *key);

/* Blames the next character, by its column. Returns false. */
bool scanner_fail(struct scanner *scanner, const char *problem);
