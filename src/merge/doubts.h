/* How far lost blocks put a thread's sends and receives in doubt. The counts of a channel make up
 * for one loss in an otherwise whole log, but cannot tell how several share what is missing. */
#ifndef MERGE_DOUBTS_H
#define MERGE_DOUBTS_H

#include "merge/job.h"

struct doubts {
    uint32_t always;
    int64_t lost_from_ns, sure_after_ns; /* INT64_MAX for never */
    bool awaits_next_block;
};

static inline struct doubts doubts_of_log(const struct rank_log *log) {
    /* What one thread lost may have been on the channels of another. */
    bool has_lost = log->lost_blocks > 0 || log->has_dropped_records;
    uint32_t by_other_threads =
        (has_lost && log->thread_count > 1) || log->has_unlogged_threads ? MPELOG_AMBIGUOUS : 0;
    return (struct doubts){by_other_threads | (log->is_resumed ? END_IS_RESUMED : 0) |
                               (is_cut_short(log) ? END_LOG_IS_CUT : 0),
                           INT64_MAX, INT64_MAX, false};
}

static inline void doubts_note_loss(struct doubts *doubts, const struct rank_log *log,
                                    int64_t latest_ns) {
    doubts->awaits_next_block = doubts->lost_from_ns == INT64_MAX && log->lost_blocks == 1 &&
                                log->is_finished && !log->has_dropped_records;
    doubts->lost_from_ns = time_min(doubts->lost_from_ns, latest_ns);
    doubts->sure_after_ns = INT64_MAX;
}

static inline void doubts_note_resumption(struct doubts *doubts, int64_t ns) {
    doubts->awaits_next_block = false;
    doubts->sure_after_ns = ns;
}

/* The END_TRAITS of an operation that was started at this time. */
static inline uint32_t doubts_at(const struct doubts *doubts, int64_t ns) {
    if (ns <= doubts->lost_from_ns)
        return doubts->always;
    return doubts->always | END_FOLLOWS_LOSS | (ns > doubts->sure_after_ns ? 0 : MPELOG_AMBIGUOUS);
}

#endif
