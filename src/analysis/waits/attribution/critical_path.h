/* The critical path. From the end of the run it goes back along a thread, and at the end of each
 * wait over to the thread that was waited for. A second pass over the records then finds what those
 * threads did meanwhile. */
#ifndef ANALYSIS_WAITS_ATTRIBUTION_CRITICAL_PATH_H
#define ANALYSIS_WAITS_ATTRIBUTION_CRITICAL_PATH_H

#include "analysis/waits/attribution/steps.h"
#include "analysis/waits/trace/timelines.h"

struct path_segment {
    const struct timeline *timeline;
    int64_t start_ns, end_ns;
};

struct critical_path {
    int64_t start_ns, end_ns;
    int64_t outside_ns; /* in no call */
    int64_t *call_ns;   /* by name */
    int64_t *rank_ns;   /* by the index of a main timeline */
    int64_t *region_ns; /* by innermost region */
    size_t region_count;
    ARRAY_OF(struct path_segment) segments;
    /* If not, they were too many: the path is cut into bins, and the thread that has most of a bin
     * gets all of it. */
    bool segments_are_exact;
};

/* Uses up the steps. `last` is the timeline that ends the run, or NULL if there is none. The path
 * starts as zeros, and must be freed after a failure too. */
bool critical_path_find(struct critical_path *path, struct trace *trace,
                        struct timelines *timelines, struct steps *steps,
                        const struct timeline *last);
void critical_path_free(struct critical_path *path);

#endif
