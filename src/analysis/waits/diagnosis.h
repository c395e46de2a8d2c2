/* Why a run was slow: wait states, root causes, the critical path and efficiency.
 * doc/reference/analyze.md defines each figure and the JSON. */
#ifndef ANALYSIS_WAITS_DIAGNOSIS_H
#define ANALYSIS_WAITS_DIAGNOSIS_H

#include "base/error.h"
#include "model/filter.h"

#include <jansson.h>

enum { MOST_CHANGES = 64 };

/* The work of a region, or of a rank, takes `factor` times as long. */
struct what_if {
    const char *target; /* the name of a region or, failing that, "rank 3" or "3" */
    double factor;
};

/* All zeros ask for the whole run. */
struct diagnosis_request {
    const struct filter *filter; /* its window and ranks; may be NULL */
    const struct what_if *changes;
    size_t change_count;
    /* May be NULL. It is called many times a second with the share done, from 0 to 1, and cancels
     * the work by returning false. */
    bool (*keeps_going)(void *context, double done);
    void *context;
};

/* Returns what `mpelog analyze --json` prints, or NULL after a failure or if it is cancelled. */
json_t *diagnose(mpelog_file *log, const struct diagnosis_request *request, struct error *error);

#endif
