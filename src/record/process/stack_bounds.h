/* Tells which addresses on a thread's stack can be read. Its bounds alone do not: with no limit on
 * its size, the main thread's stack seems to reach into the heap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack_bounds {
    uintptr_t start, end;
    uintptr_t mapped_from; /* from here on the stack has no hole */
};

static inline struct stack_bounds stack_bounds_of(uintptr_t start, uintptr_t size) {
    return (struct stack_bounds){start, start + size, start + size};
}

/* Whether all from `address` to the end can be read. It keeps errno, and a handler may call it. */
bool stack_is_readable_from(struct stack_bounds *stack, uintptr_t address);
