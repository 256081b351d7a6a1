/* chores.h - one visit of the janitor's to a topic, subscription or snapshot. It does a slice of
 * what is due, and plans another visit if more is. */
#pragma once

#include "queue/queue.h"

/* Returns false, and never calls `done`, if there is nothing to do. */
bool chores_start(struct queue *queue, uint64_t id, void (*done)(void *arg), void *arg);
