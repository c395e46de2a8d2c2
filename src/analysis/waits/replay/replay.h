/* The pass over all records. A trace comes in, and the measurements go out.
 *
 * Records come in order of their starts, and each moves its thread's timeline on. A message or a
 * collective gives the call that completes it a dependency (dependency.h, collectives.h,
 * progress.h). Whatever a call waited for began before the call ended, so once the records have
 * passed that end, its partners are all known (partners.h) and it is classified (wait_states.h).
 * run.h finishes the timelines after the last record. */
#pragma once

#include "analysis/waits/replay/collectives.h"
#include "analysis/waits/replay/function_changes.h"
#include "analysis/waits/replay/run.h"
#include "analysis/waits/stretches/stretches.h"
#include "analysis/waits/teams/teams.h"

enum { SIZE_CLASSES = 64 };

struct measurements {
    const struct trace *trace;
    struct timelines timelines;
    struct run run;
    struct wait_totals waits;
    struct call_times calls;
    struct stretches stretches;
    struct function_changes function_changes;
    struct teams teams;
    struct size_row sizes[SIZE_CLASSES]; /* by the number of bits in the size */
    struct steps steps;                  /* all that the critical path may take */
    struct missed_waits missed;
    struct collective_gaps collective_gaps;
};

/* The measurements start as zeros, and must be freed after a failure too. */
bool replay_trace(struct trace *trace, struct measurements *measured);
void measurements_free(struct measurements *measured);
