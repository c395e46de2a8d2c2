#include "merge/scan/timestamp.h"

struct timestamp map_tick_slowly(struct tick_mapper *mapper, uint64_t tick) {
    enum { SAFE_BITS = 40 };
    const struct line *line = &mapper->log->clock.line;
    struct timestamp timestamp = timestamp_of(mapper->log, tick, mapper->hints);
    const struct knot *knot = &line->knots.items[mapper->hints[0]];
    bool is_safe = !mapper->log->amortization.count && !mapper->log->refinement.knots.count &&
                   knot->to >= 0 && knot->to < LATEST_NS / 2 && knot->slope > 0 &&
                   knot->slope < 1 << 16;
    mapper->piece = *knot;
    mapper->piece_ticks = is_safe ? UINT64_C(1) << SAFE_BITS : 0;
    if (mapper->hints[0] + 1 < line->knots.count &&
        (uint64_t)knot[1].from - (uint64_t)knot->from < mapper->piece_ticks)
        mapper->piece_ticks = (uint64_t)knot[1].from - (uint64_t)knot->from;
    return timestamp;
}
