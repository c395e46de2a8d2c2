/* Classifies each call once the records have passed its end: how much of it was waiting and for
 * whom, and where it ends by the timeline's other two clocks. */
#pragma once

#include "analysis/waits/attribution/call_times.h"
#include "analysis/waits/attribution/root_causes.h"
#include "analysis/waits/replay/dependency.h"

/* Waits that may be missing from the totals. */
struct missed_waits {
    uint64_t unpaired_messages;
    uint64_t unlogged_completions; /* of messages and collectives, by calls that the log lacks */
    int64_t within_error_ns;       /* waits no longer than the error of the clocks */
    int64_t between_polls_ns;      /* work that may have been waiting */
};

struct wait_classifier {
    const struct trace *trace;
    const struct timelines *timelines;
    struct dependency_pool *pool;
    struct root_causes *causes; /* gets the waits */
    struct call_times *calls;   /* gets the rest of each call */
    struct missed_waits missed;
};

/* Classifies the timeline's open call, and moves the timeline to its end. */
void classify_call(struct wait_classifier *classifier, struct timeline *timeline);
/* Moves it to that time, or to the end of a call that goes on then, and stops it. */
void finish_timeline(struct wait_classifier *classifier, struct timeline *timeline, int64_t at_ns);

static inline void work_until(const struct trace *trace, struct timeline *timeline,
                              int64_t until_ns) {
    if (timeline->state != TIMELINE_RUNNING || until_ns <= timeline->now.at_ns)
        return;
    timeline_work(timeline, clipped_length(trace, timeline->now.at_ns, until_ns));
    timeline->now.at_ns = until_ns;
}

/* Moves it to that time, or leaves it at the start of a call that goes on then. */
static inline void advance_timeline(struct wait_classifier *classifier, struct timeline *timeline,
                                    int64_t at_ns) {
    if (timeline->call.is_open) {
        if (at_ns < timeline->call.end_ns)
            return;
        classify_call(classifier, timeline);
    }
    const struct trace *trace = classifier->trace;
    for (int64_t end_ns; UNLIKELY((end_ns = stack_next_end(&timeline->regions)) <= at_ns);) {
        work_until(trace, timeline, end_ns);
        stack_leave(&timeline->regions, &trace->regions);
        timeline_update_regions(trace, timeline);
    }
    work_until(trace, timeline, at_ns);
}
