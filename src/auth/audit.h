/* audit.h - who did what: one JSON object a line, in the shape of Cloud Audit Logs.
 *
 * Writing never blocks. Entries that a stalled or full destination loses are counted in the log. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "auth/permission.h"
#include "base/arena.h"
#include "base/error.h"

enum audit_type {
    AUDIT_ADMIN_WRITE, /* always recorded */
    AUDIT_ADMIN_READ,  /* these two with audit.data_access */
    AUDIT_DATA_READ,
    AUDIT_NONE, /* the traffic of messages: only denials are recorded */
    AUDIT_SYSTEM_EVENT,
};

/* A permission that a call needs. */
struct need {
    enum permission permission;
    const char *resource;
    bool is_granted;
};

/* Any text may be NULL. */
struct audit_entry {
    enum audit_type type;
    const char *service, *method; /* `service` is NULL for what is Penstock's own */
    const char *resource;
    const char *principal, *address, *user_agent;
    const struct need *needs;
    size_t need_count;
    const char *request;       /* from audit_describe() */
    const struct error *error; /* NULL for a success */
};

/* Sends entries to the end of a file or, with NULL, to standard output. The main thread calls it
 * before any is written, and again to switch. It blocks on the disk. */
bool audit_open(const char *path, struct error *err);

/* Whether entries about reading are written. */
void audit_set_data_access(bool is_on);

/* Any thread may call it. */
void audit_write(const struct audit_entry *entry);

/* The request as JSON, with push endpoints cut down to their origin and headers to their names.
 * NULL if it is very large. */
const char *audit_describe(const ProtobufCMessage *request, struct arena *arena);

/* Call it before exiting. */
void audit_flush(void);
