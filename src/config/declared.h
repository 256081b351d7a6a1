/* declared.h - the topics and subscriptions of a file, checked one by one and as a whole. */
#pragma once

#include "config/document.h"

/* Expands short names and validates each resource, in place, with memory from `arena`. */
bool declared_complete(Settings *settings, const struct document *document, struct arena *arena,
                       struct error *err);
