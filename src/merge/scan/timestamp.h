/* Puts a rank's ticks on the common clock. */
#pragma once

#include "merge/load/rank_logs.h"

/* A time on the common clock. */
struct timestamp {
    int64_t ns;
    int64_t mapped_ns;   /* before it was made to rise strictly */
    int64_t measured_ns; /* and by the clock measurements alone */
    uint64_t tick;
};

/* Past it a time is the nonsense of a damaged log: about 9 years. */
#define LATEST_NS (INT64_C(1) << 58)

static inline int64_t within_run(int64_t ns) {
    return ns < 0 ? 0 : time_min(ns, LATEST_NS);
}

/* `hints` are those of the clock's line and of its refinement. */
static inline struct timestamp timestamp_of(const struct rank_log *log, uint64_t tick,
                                            size_t hints[2]) {
    int64_t measured = within_run(line_at(&log->clock.line, (int64_t)tick, &hints[0]));
    int64_t refined = log->refinement.knots.count
                          ? within_run(line_at(&log->refinement, measured, &hints[1]))
                          : measured;
    int64_t corrected =
        within_run(measured + amortization_at(&log->amortization, measured, refined - measured));
    return (struct timestamp){corrected, corrected, measured, tick};
}

/* Field by field, as copying a struct that was just put together stalls the processor. */
static inline void set_timestamp(struct timestamp *to, struct timestamp from) {
    to->ns = from.ns;
    to->mapped_ns = from.mapped_ns;
    to->measured_ns = from.measured_ns;
    to->tick = from.tick;
}

static inline uint32_t repair_flag(struct timestamp timestamp) {
    return timestamp.mapped_ns != timestamp.measured_ns ? MPELOG_REPAIRED : 0;
}

/* For many ticks of one log, mostly in order. It starts as zeros but for `log`. */
struct tick_mapper {
    const struct rank_log *log;
    size_t hints[2];
    /* The stretch of ticks around the last one, in which the clock is one plain line. */
    struct knot piece;
    uint64_t piece_ticks;
};

/* The same as timestamp_of, and finds the stretch around the tick. */
struct timestamp map_tick_slowly(struct tick_mapper *mapper, uint64_t tick);

static inline bool mapper_is_plain_at(const struct tick_mapper *mapper, uint64_t tick) {
    return tick - (uint64_t)mapper->piece.from < mapper->piece_ticks;
}

static inline struct timestamp map_tick_plainly(const struct tick_mapper *mapper, uint64_t tick) {
    int64_t distance = (int64_t)(tick - (uint64_t)mapper->piece.from);
    int64_t ns = mapper->piece.to + (int64_t)((double)distance * mapper->piece.slope);
    return (struct timestamp){ns, ns, ns, tick};
}
