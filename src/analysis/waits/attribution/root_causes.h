/* Finds the ranks that caused each wait.
 *
 * A chain of work leads to each point of a timeline: back along the thread to the end of its last
 * wait, from there along the thread that it waited for, and so on. A wait is the difference of two
 * chains, the one that led to the late partner and the one that led to the waiting call. Both are
 * followed back to where they meet. A rank's excess is its time in the late chain less its time in
 * the other, and the ranks with the largest excesses share the wait. */
#pragma once

#include "analysis/waits/attribution/steps.h"
#include "analysis/waits/attribution/wait_totals.h"

struct root_causes {
    struct wait_totals *totals;
    struct steps *steps;
    struct chain_link *links; /* a ring of the latest, by serial number */
    uint64_t link_count, link_mask;
    uint8_t *slots; /* by the index of a main timeline: its place among the candidates, plus 1 */
};

bool root_causes_open(struct root_causes *causes, const struct timelines *timelines,
                      struct wait_totals *totals, struct steps *steps);
void root_causes_close(struct root_causes *causes);

/* Adds it to the totals with its root causes. If it held its thread up, it also begins a new link
 * of the thread's chain, and is a step that the critical path may take. */
void attribute_wait(struct root_causes *causes, const struct wait *wait);
