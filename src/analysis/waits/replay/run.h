/* The run as a whole. It ends when its last rank enters MPI_Finalize or, if some never do, with the
 * log. Each rank then stays up to that end where it was last seen. */
#pragma once

#include "analysis/waits/replay/wait_states.h"

struct run {
    int64_t from_ns, until_ns;   /* inside the window */
    int64_t ideal_until_ns;      /* with an instant network */
    double changed_until_ns;     /* with the changes of --what-if */
    const struct timeline *last; /* the one that ends it; NULL if none started */
    int64_t last_progress_ns;    /* the last time that any thread did more than poll */
    bool communicates;           /* some call does */
    bool is_cut_short;           /* some rank died or still runs, and is not at MPI_Finalize */
    int32_t ranks;               /* the selected ones that did anything */
    /* Of which shares are taken: the run's length for each of those ranks, and the lifetime of each
     * further thread that communicates. */
    double total_ns;
    int64_t tracer_ns, flush_ns; /* an estimate, and the part of it that was measured */
};

/* Finishes all timelines after the last record, and fills in all but `last_progress_ns`. */
void run_finish(struct run *run, struct wait_classifier *classifier);

/* Whether `ns`, summed over the ranks, is at least that share of the run. */
static inline bool is_share_of_run(const struct run *run, double ns, double share) {
    return ns >= share * run->total_ns;
}
