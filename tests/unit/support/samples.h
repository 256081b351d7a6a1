/* samples.h - API messages for tests, written as JSON with ' for ". */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"

/* Holds all that these functions return. samples_clear() is a cmocka teardown. */
extern struct arena samples;
int samples_clear(void **state);

/* NULL on failure. */
void *sample_try(const ProtobufCMessageDescriptor *type, const char *json, struct error *err);

/* Fails the test on failure. */
void *sample(const ProtobufCMessageDescriptor *type, const char *json);

/* The message's JSON, with ' for ". */
const char *sample_json(const void *message);

void assert_mentions(const struct error *err, const char *words);
