/* The changes of --what-if that name a function. A sample is far longer than most stretches, so it
 * cannot shorten just the one that it falls in. A first pass over the log finds the function's part
 * of each thread's stretches, and the replay scales every pass through them by that part. */
#pragma once

#include "analysis/waits/stretches/stretches.h"

/* Starts as zeros. */
struct function_changes {
    bool are_asked;
    int64_t sampled_ns; /* in those functions, outside MPI */
    struct map threads, stretches;
};

/* Takes the changes that name neither a region nor a rank, and tells the timelines which of those
 * name a function. It reads the log only if there are any. */
bool function_changes_open(struct function_changes *changes, struct trace *trace,
                           struct timelines *timelines, struct program_code *code);
/* Scales the work since the timeline's last call. Call it as the next begins. */
void function_changes_apply(struct function_changes *changes, const struct trace *trace,
                            struct timeline *timeline, const mpelog_record *call);
void function_changes_close(struct function_changes *changes);
