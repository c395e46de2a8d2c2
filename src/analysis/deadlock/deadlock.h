/* The analysis behind `mpelog stuck`. In comes the log of a job that is running or has died. Out
 * comes where each thread is, for which ranks it waits, and which ranks are deadlocked.
 *
 * It builds the graph of who waits for whom, and looks for cycles in it. Where the log cannot show
 * for whom a call waits, it says so and does not guess: a slow job that is called deadlocked
 * misleads as much as a deadlock that is missed. The stages are, in their order:
 *
 *   job_state   the call that each thread is in, and the requests that it waits for
 *   history     the unreceived sends, and how many collectives each rank has entered
 *   polls       the threads that wait in a loop of tests or probes, and their requests
 *   wait_graph  the ranks that hold up each request, as `messages` and `collectives` work them out
 *   cycles      the ranks that wait for each other, and how certain that is
 *
 * verdict.h draws the conclusions from the result, and sentences.h has the words for its parts. */
#pragma once

#include "analysis/deadlock/cycles.h"

/* It points into itself, so it must not be copied. */
struct deadlock_analysis {
    struct job_state job;
    struct wait_graph graph;
    enum cycle_level *cycles; /* by rank */
};

/* Free the analysis whether or not this succeeds. */
bool deadlock_analyze(struct deadlock_analysis *analysis, mpelog_file *log, struct error *error);
void deadlock_analysis_free(struct deadlock_analysis *analysis);

/* Whether a running job has a young cycle, or a young call that cannot be followed. */
bool wants_later_look(const struct deadlock_analysis *analysis);
