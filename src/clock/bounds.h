/* Solves for clocks from what messages say of them. A message cannot arrive before it is sent, so
 * it bounds how far its receiver's clock is ahead of its sender's. Amounts may be in any one unit.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"

struct clock_edge {
    int32_t sender, receiver;
    int64_t slack; /* the receiver's clock is at most this far ahead of the sender's */
};

struct adjustable_clock {
    int64_t ahead;
    int64_t least, most; /* INT64_MIN and INT64_MAX where nothing bounds it */
    bool is_fixed;       /* its bounds have met */
};

struct clock_bounds {
    ARRAY_OF(struct clock_edge) edges;
    struct map clocks; /* struct adjustable_clock by owner; any other clock is known to be right */
    int64_t margin;    /* a clock that must move ends this far inside its bounds */
};

static inline bool has_both_bounds(const struct adjustable_clock *clock) {
    return clock->least != INT64_MIN && clock->most != INT64_MAX;
}

/* Moves each adjustable clock's `ahead` no further than the edges demand, outwards from the known
 * clocks. */
void solve_clock_bounds(struct clock_bounds *bounds);
