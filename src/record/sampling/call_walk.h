/* Finds the callers of an MPI call, by stepping from frame to frame with rules that it remembers.
 *
 * It notes each word of the stack that it reads, for known_paths.h. Beyond mpelog's own frames and
 * those of a Fortran binding, it reads directly only within the thread's own stack. */
#pragma once

#include "record/process/stack_bounds.h"
#include "record/process/unwinder.h"
#include "record/runtime/thread.h"
#include "record/source_driver/known_paths.h"

/* Besides the program's frames, a stack has ours and those of a Fortran binding. */
enum { MOST_CALLERS = 64, OTHER_FRAMES = 12 };

/* The end of a frame, just past its return address, and where its caller's frame pointer is. */
struct frame_end {
    const uintptr_t *top, *saved_pointer;
};

/* Only in a function that is not inlined. */
#define THIS_FRAME_END ((struct frame_end){__builtin_dwarf_cfa(), __builtin_frame_address(0)})

struct call_walk {
    uintptr_t path[MOST_CALLERS]; /* an address within each call, the innermost first */
    size_t depth;
    struct stack_word words[2 * (MOST_CALLERS + 2 * OTHER_FRAMES)];
    size_t word_count;
    size_t own_word_count; /* the first words, which lead up to the wrapper's frame */
    bool needs_own_words;  /* the rest depends on them */
    bool is_permanent;     /* none of the code can be unloaded */
    bool is_repeatable;    /* the words may be read again, and decide the path */
    bool is_stuck;         /* at a frame that has no simple rule */
};

/* For one thread. */
struct call_walker {
    struct stack_bounds stack;
    struct unwinder *unwinder; /* or NULL, and then no frame has a rule */
    size_t most_depth;
    bool is_frugal;    /* it stops at recursion, and reads no other stack than the thread's */
    struct map frames; /* by return address */
};

void call_walker_start(struct call_walker *walker, struct thread *thread, bool has_unwinder,
                       size_t most_depth, bool is_frugal);
void call_walker_stop(struct call_walker *walker);
/* After a library has been unloaded. */
void call_walker_forget(struct call_walker *walker);

/* `start` is a frame of ours below the wrapper's. `frame` is the wrapper's, or NULL. */
void call_walk(struct call_walker *walker, struct frame_end start, const void *frame,
               const void *caller, struct call_walk *walk);
/* For a walk that is stuck. This works for any frame, with libgcc, and takes microseconds. A frugal
 * walker goes only as far as the program's first frame. */
void call_walk_fully(struct call_walker *walker, const void *frame, const void *caller,
                     struct call_walk *walk);
/* Comes before that, since a library is best not loaded in the midst of the program. */
void call_walk_load_libgcc(void);
