/* All timelines of a run. Each rank that has a log gets its main one at once, from the log's
 * tables. Those of further threads are made as their records come. */
#pragma once

#include "analysis/waits/trace/timeline.h"

struct timelines {
    const struct trace *trace;
    /* The first `main_count` are the main ones, so `main->index` suits an array by rank. */
    ARRAY_OF(struct timeline *) all;
    size_t main_count;
    int32_t rank_count;        /* of the job */
    struct timeline **mains;   /* by rank; NULL for one that has no log */
    struct map others;         /* of pointers, by timeline_key */
    uint64_t rank_changes;     /* a bit for each what_if that names ranks */
    uint64_t function_changes; /* and for each that names a function with samples */

    bool is_imported;
    int32_t unmeasured_clocks;
    int64_t largest_clock_error_ns;
};

/* Close them after a failure too. */
bool timelines_open(struct timelines *timelines, const struct trace *trace);
void timelines_close(struct timelines *timelines);

/* Fails if a what_if names nothing. That is known only once all regions have their numbers. */
bool timelines_check_changes(const struct timelines *timelines);

struct timeline *timelines_get_other(struct timelines *timelines, int32_t rank, uint32_t thread);

/* NULL for a rank that has no log. */
static inline struct timeline *timelines_main(const struct timelines *timelines, int32_t rank) {
    return rank >= 0 && rank < timelines->rank_count ? timelines->mains[rank] : NULL;
}

/* Makes it if it is new. NULL for a rank that has no log, and after a failure. */
static inline struct timeline *timelines_get(struct timelines *timelines, int32_t rank,
                                             uint32_t thread) {
    struct timeline *main = timelines_main(timelines, rank);
    return main && thread != 0 ? timelines_get_other(timelines, rank, thread) : main;
}
