#include "merge/scan/stamp.h"

void stamper_map_slowly(struct stamper *stamper, uint64_t tick) {
    enum { SAFE_BITS = 40 };
    const struct line *line = &stamper->log->clock.line;
    stamper->last_mapped = stamp_of(stamper->log, tick, stamper->hints);
    const struct knot *knot = &line->knots.items[stamper->hints[0]];
    bool is_safe = !stamper->log->lift.count && !stamper->log->refinement.knots.count &&
                   knot->to >= 0 && knot->to < LATEST_NS / 2 && knot->slope > 0 &&
                   knot->slope < 1 << 16;
    stamper->piece = *knot;
    stamper->piece_ticks = is_safe ? UINT64_C(1) << SAFE_BITS : 0;
    if (stamper->hints[0] + 1 < line->knots.count &&
        (uint64_t)knot[1].from - (uint64_t)knot->from < stamper->piece_ticks)
        stamper->piece_ticks = (uint64_t)knot[1].from - (uint64_t)knot->from;
}
