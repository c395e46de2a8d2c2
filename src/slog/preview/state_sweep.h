/* Takes a timeline's states through a sweep, in the same steps as a tally. */
#ifndef SLOG_PREVIEW_STATE_SWEEP_H
#define SLOG_PREVIEW_STATE_SWEEP_H

#include "base/error.h"
#include "model/sweep.h"

/* Adds the part of a state that lies in a window. Returns its inclusive time, or -1. */
static inline int64_t sweep_add(struct sweep *sweep, uint32_t account, const mpelog_record *state,
                                int64_t from_ns, int64_t until_ns, struct creditor creditor) {
    int64_t start = time_max(state->start_ns, from_ns), end = time_min(state->end_ns, until_ns);
    if (end <= start)
        return 0;
    int64_t inside = SWEEP_WHOLE;
    if (state->fields & MPELOG_HAS_INSIDE) {
        int64_t length = state->end_ns - state->start_ns;
        inside = time_min(time_max(state->inside_ns, 0), length);
        inside = time_share(inside, end - state->start_ns, length) -
                 time_share(inside, start - state->start_ns, length);
    } else if (sweep_follow(sweep, account, start, end, creditor)) {
        return end - start;
    }
    sweep_advance(sweep, start, creditor);
    return sweep_depth(sweep) > LIMIT_DEPTH ? -1 : sweep_begin(sweep, account, end, inside);
}

/* Tells why sweep_add failed. */
static inline bool fail_sweep(struct error *error, const struct sweep *sweep,
                              const mpelog_record *state) {
    return sweep_depth(sweep) > LIMIT_DEPTH
               ? fail(error, "rank %d has more than %d states open at once", state->rank,
                      LIMIT_DEPTH)
               : fail_memory(error);
}

#endif
