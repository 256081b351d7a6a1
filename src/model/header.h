/* header.h - which text may become a header of a push request. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool header_is_name(const char *text, size_t size);

/* Whether it has no control character but tabs. */
bool header_is_value(const char *text, size_t size);

/* Blind to case and to the kind of punctuation, since CGI servers read X_Key and X.Key as X-Key. */
bool header_names_match(const char *left, size_t left_size, const char *right);

/* Whether only the gateway may set it: it frames or routes a request, or is Pub/Sub's metadata. */
bool header_is_reserved(const char *name, size_t size);
