/* acks.h - clients' acks, nacks and extensions, as steps of a settlement. */
#pragma once

#include "queue/settle.h"

#define LONGEST_ACK_DEADLINE 600 /* seconds */

bool acks_add(struct settlement *settlement, const char *ack_id, struct error *err);

/* A deadline of 0 is a nack. */
bool acks_add_deadline(struct settlement *settlement, const char *ack_id, int32_t seconds,
                       struct error *err);
