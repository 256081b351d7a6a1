/* machine.h - how much memory this process and its children may use. */
#pragma once

#include <stdint.h>

/* In bytes: the machine's, or the lowest limit of the control groups that hold the process. */
int64_t machine_memory(void);
