/* cycles.h - a search of which topic dead-letters to which. */
#pragma once

#include "queue/edit.h"

/* Refuses an edit that would let a dead letter come back to a topic that it has left. */
bool cycles_check(const struct edit *edit, struct error *err);
