/* Finds the ranks that wait for each other in a cycle which no other rank can break. */
#pragma once

#include "analysis/deadlock/wait_graph.h"

/* Each level takes fewer waits as lasting, and so says more of a cycle that is still there. */
enum cycle_level {
    NO_CYCLE,
    YOUNG_CYCLE,    /* all waits count */
    POSSIBLE_CYCLE, /* only those that have lasted SETTLED_WAIT_NS */
    CERTAIN_CYCLE   /* and only if they have no escape, and their ranks' logs no caveats */
};

/* The highest level for each rank, which the caller frees. It sets the job's error on failure. */
enum cycle_level *find_cycles(const struct wait_graph *graph);
