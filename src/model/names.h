/* names.h - resource names: projects/PROJECT/COLLECTION/ID. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* What a subscription's topic reads once that topic is deleted. */
#define NAME_DELETED_TOPIC "_deleted-topic_"

enum kind {
    KIND_TOPIC,
    KIND_SUBSCRIPTION,
    KIND_SNAPSHOT,
};

/* "topics", "subscriptions" or "snapshots". */
const char *kind_collection(enum kind kind);

/* A name that passes is ASCII with no space, quote, brace or backslash. */
bool name_check(const char *name, enum kind kind, struct error *err);

/* Checks "projects/PROJECT". */
bool name_check_project(const char *name, struct error *err);

/* The last part of `name`, inside it. */
const char *name_id(const char *name);

/* The bare project ID of a name that has passed either check. */
char *name_project(const char *name, struct arena *arena);
