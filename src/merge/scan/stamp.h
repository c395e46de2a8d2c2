/* Puts a rank's ticks on the common clock. */
#ifndef MERGE_SCAN_STAMP_H
#define MERGE_SCAN_STAMP_H

#include "merge/job.h"

/* A time on the common clock. */
struct stamp {
    int64_t ns;
    int64_t mapped_ns; /* before it was made to rise strictly */

    int64_t measured_ns; /* and by the clock measurements alone */
    uint64_t tick;
};

/* Past it a time is the nonsense of a damaged log: about 9 years. */
#define LATEST_NS (INT64_C(1) << 58)

static inline int64_t within_run(int64_t ns) {
    return ns < 0 ? 0 : time_min(ns, LATEST_NS);
}

/* `hints` are those of the clock's line and of its refinement. */
static inline struct stamp stamp_of(const struct rank_log *log, uint64_t tick, size_t hints[2]) {
    int64_t measured = within_run(line_at(&log->clock.line, (int64_t)tick, &hints[0]));
    int64_t refined = log->refinement.knots.count
                          ? within_run(line_at(&log->refinement, measured, &hints[1]))
                          : measured;
    int64_t lifted = within_run(measured + lift_at(&log->lift, measured, refined - measured));
    return (struct stamp){lifted, lifted, measured, tick};
}

static inline void set_stamp(struct stamp *to, struct stamp from) {
    to->ns = from.ns;
    to->mapped_ns = from.mapped_ns;
    to->measured_ns = from.measured_ns;
    to->tick = from.tick;
}

static inline uint32_t repair_flag(struct stamp stamp) {
    return stamp.mapped_ns != stamp.measured_ns ? MPELOG_REPAIRED : 0;
}

/* For many ticks of one log, mostly in order. It starts as zeros but for `log`. */
struct stamper {
    const struct rank_log *log;
    size_t hints[2];
    struct stamp last_mapped;
    /* The stretch of ticks around the last one, in which the clock is one plain line. */
    struct knot piece;
    uint64_t piece_ticks;
};

void stamper_map_slowly(struct stamper *stamper, uint64_t tick);

static inline bool stamper_is_plain_at(const struct stamper *stamper, uint64_t tick) {
    return tick - (uint64_t)stamper->piece.from < stamper->piece_ticks;
}

static inline struct stamp stamper_map_plainly(const struct stamper *stamper, uint64_t tick) {
    int64_t distance = (int64_t)(tick - (uint64_t)stamper->piece.from);
    int64_t ns = stamper->piece.to + (int64_t)((double)distance * stamper->piece.slope);
    return (struct stamp){ns, ns, ns, tick};
}

/* The same as stamp_of. */
static inline struct stamp stamper_map(struct stamper *stamper, uint64_t tick) {
    if (UNLIKELY(!stamper_is_plain_at(stamper, tick))) {
        stamper_map_slowly(stamper, tick);
        return stamper->last_mapped;
    }
    return stamper_map_plainly(stamper, tick);
}

#endif
