/* macros.h - the few that C lacks. MIN and MAX come from <sys/param.h>. */
#pragma once

#include <stddef.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define UNUSED __attribute__((unused))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
