/* document.h - reading the gateway's JSON, and putting its values into words.
 *
 * Replies stay JSON rather than become the model's messages, which refuse a field that they do not
 * know: a client must work with a newer gateway. Pointers are RFC 6901's. */
#pragma once

#include <json-c/json.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/clock.h"

/* NULL unless the text is one JSON object. The caller releases it. */
json_object *document_parse(const char *text, size_t size);

/* What is absent reads as NULL, "" or 0. Results live inside `root`. */
json_object *document_at(json_object *root, const char *pointer);
const char *document_text(json_object *root, const char *pointer);
uint64_t document_number(json_object *root, const char *pointer);
micros document_time(json_object *root, const char *pointer);
size_t document_length(json_object *array);

/* The items, with commas between. */
const char *document_join(json_object *array, struct arena *arena);

/* Formats for a table's cells. Each accepts NULL. */
void document_add_text(struct buffer *out, json_object *value);
void document_add_count(struct buffer *out, json_object *value);
void document_add_id(struct buffer *out, json_object *name);
void document_add_words(struct buffer *out, json_object *enumerator); /* "slow start" */
void document_add_span(struct buffer *out, json_object *duration);    /* "250ms", "3h20m" */
void document_add_time(struct buffer *out, json_object *timestamp);   /* to the second */
void document_add_pairs(struct buffer *out, json_object *map);        /* "a=1,b=2" */
void document_add_data(struct buffer *out, json_object *base64);      /* the bytes */
