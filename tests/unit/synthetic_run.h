/* Writes the rank logs of a made-up run, and knows the records that a merge must find in them.
 * Ranks are written one at a time, so that a run of thousands needs no more than one does. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "mpelog.h"

/* In each step, each thread has a state with events in it, and sends and receives two messages.
 * Every seventh rank logs many more events. Each rank's clock has its own offset and rate. */
struct synthetic_plan {
    uint64_t seed;
    int32_t ranks;
    uint32_t threads, steps;
    /* How far clocks stray, up and down again, in a way that their samples do not show. */
    int64_t wander_ns, wander_period_ns;
    /* Halfway, all ranks log many events in one instant. The answer leaves them out. */
    bool has_burst;
};

/* Its messages take from a sixth to a half of a step. */
extern const int64_t synthetic_step_ns;
/* The names of the answer's records. A merge numbers them in its own way. */
extern const char *const synthetic_names[];

typedef ARRAY_OF(mpelog_record) synthetic_answer;

/* Adds the records to `answer`, unless that is NULL: with their true times, and in no order. */
bool synthetic_run_write(const struct synthetic_plan *plan, const char *directory,
                         synthetic_answer *answer, struct error *error);
