/* serial.h - HTTP/1.1: one POST at a time. */
#pragma once

#include "push/transport/carrier.h"

/* Borrows both. */
struct carrier *serial_new(struct link *link, struct cargo *cargo);
