/* How far lost blocks put a thread's sends and receives in doubt. The counts of a channel make up
 * for one loss in an otherwise whole log, but cannot tell how several share what is missing. */
#ifndef MERGE_SCAN_DOUBTS_H
#define MERGE_SCAN_DOUBTS_H

#include "merge/scan/stamp.h"

/* One more of the END_TRAITS: an earlier receive may have taken a message of this channel unseen.
 */
enum { END_FOLLOWS_BLIND_RECEIVE = END_NEEDS_BALANCE << 1 };

struct doubts {
    uint32_t always;
    int64_t lost_from_ns, sure_after_ns; /* INT64_MAX for never */
    int64_t others_dropped_ns;           /* likewise */
    bool awaits_next_block;
};

/* What one thread lost may have been on the channels of another. */
static inline struct doubts doubts_of_log(const struct rank_log *log) {
    struct doubts doubts = {0, INT64_MAX, INT64_MAX, INT64_MAX, false};
    if ((log->lost_blocks > 0 && log->thread_count > 1) || log->has_unlogged_threads)
        doubts.always |= MPELOG_AMBIGUOUS;
    if (log->has_dropped_records && log->thread_count > 1)
        doubts.others_dropped_ns = stamp_of(log, log->dropped_from, (size_t[2]){0}).ns;
    doubts.always |=
        (log->is_resumed ? END_NEEDS_BALANCE : 0) | (is_cut_short(log) ? END_LOG_IS_CUT : 0);
    return doubts;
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
    uint32_t traits = doubts->always | (ns > doubts->others_dropped_ns ? END_NEEDS_BALANCE : 0);
    if (ns <= doubts->lost_from_ns)
        return traits;
    return traits | END_FOLLOWS_LOSS | (ns > doubts->sure_after_ns ? 0 : MPELOG_AMBIGUOUS);
}

#endif
