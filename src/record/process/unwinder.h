/* Walks a thread's stack from a signal handler, with libunwind.
 *
 * libunwind's own look-up takes the loader's lock, which the interrupted code may hold, and reads
 * wherever a bad frame points. So it gets our table of modules, and reads memory through us. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

struct unwinder;

bool unwinder_load(struct error *error);
/* For one thread, whose stack's bounds, if given, make a walk quicker. NULL if memory runs out. */
struct unwinder *unwinder_new(uintptr_t stack_start, uintptr_t stack_size);
void unwinder_free(struct unwinder *unwinder);

/* Fills `path` with an address within each instruction, the innermost first, and returns their
 * number. It works on a stack of its own, so no signal may come meanwhile. */
size_t unwinder_walk(struct unwinder *unwinder, const ucontext_t *context, uintptr_t *path,
                     size_t most);
/* False where the memory is not there. It makes a system call. */
bool unwinder_read_with_care(uintptr_t address, uintptr_t *value);

/* How to get from one instruction to the end of its function's frame, which is just past the return
 * address. Distances are in words. */
struct frame_rule {
    uint32_t distance;
    uint16_t saved_pointer; /* of the caller's frame pointer below the end; 0 if it is not saved */
    uint8_t kind;
};

enum { FRAME_IS_IRREGULAR, FRAME_IS_OUTERMOST, FROM_STACK_POINTER, FROM_FRAME_POINTER };

struct frame_rule unwinder_frame_rule(struct unwinder *unwinder, uintptr_t instruction);
