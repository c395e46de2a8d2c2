/* One wait, as the replay hands it to this folder, which says where lost time belongs.
 * root_causes.h finds the ranks behind each wait, and adds it to wait_totals.h. call_times.h adds
 * up the rest of each call. steps.h keeps the waits that the critical path may take. */
#pragma once

#include "analysis/waits/trace/timeline.h"

/* Reasons to count time as lost where the log only suggests it. */
enum presumption {
    PRESUMED_HOLD,   /* MPI held a member of a collective for one that it need not wait for */
    PRESUMED_STALL,  /* a transfer stood still while the partner was outside MPI */
    PRESUMED_TARGET, /* polls were for what a later call, which is no poll, completed */
    PRESUMED_GAPS,   /* a tight loop did nothing between its polls */
    PRESUMED_RETURN, /* a call that failed was not left early, by an exception or a jump */
    PRESUMPTIONS
};

struct presumed {
    int64_t ns[PRESUMPTIONS];
};

static inline void presumed_add(struct presumed *sum, const struct presumed *part) {
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        add_time(&sum->ns[kind], part->ns[kind]);
}

struct wait {
    enum pattern pattern;
    struct timeline *timeline;           /* that waits, in its latest call */
    const struct chain_link *partner;    /* the work that it waited for */
    int64_t whole_ns, from_ns, until_ns; /* whatever the window, as causes may lie before it */
    int64_t ns;                          /* the part in the window */
    bool holds_up;                       /* the thread could not have gone on earlier */
    bool is_out_of_order, is_stalled;
    int64_t avoidable_ns; /* by receiving in another order */
    struct presumed presumed;
};

/* One case of lost time, for the user to look at. */
struct example {
    const struct timeline *timeline; /* NULL if there is none */
    int64_t ns, from_ns, until_ns;
};
