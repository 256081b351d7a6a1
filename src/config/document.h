/* document.h - a configuration file as read: its settings, and the line that each came from. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "config/settings.pb-c.h"
#include "model/node.h"

/* A zeroed struct is the document of no file. */
struct document {
    const char *path, *folder;
    struct node root;
    struct arena arena; /* the tree's; the caller clears it */
};

/* Reads the file, unless `path` is NULL. The settings live in `arena`. NULL on failure. */
Settings *document_read(struct document *document, const char *path, struct arena *arena,
                        struct error *err);

/* The node of a key such as "topics[2].name", or NULL. */
const struct node *document_find(const struct document *document, const char *key);

/* Whether the file gives a value to a key, such as "redis.url". */
bool document_has(const struct document *document, const char *key);

/* The line of a key such as "topics[2].name", or else of the nearest that would hold it. */
int document_line(const struct document *document, const char *key);

/* Returns false. The message must start with a key, whose file and line go before it. */
bool document_refuse(const struct document *document, struct error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);
