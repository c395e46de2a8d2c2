/* Forward amortization, as in the controlled logical clock: a rank's clock jumps forward where a
 * receive came too early, and the jump then slowly decays. A corrected time never falls as time
 * rises, so order and nesting survive. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct clock_jump {
    int64_t at_ns, height_ns;
};

struct amortization {
    const struct clock_jump *jumps; /* in time order, each above what is left of the one before */
    size_t count;
    unsigned decay_bits; /* a jump decays by 1 ns in every 2^decay_bits */
};

static inline int64_t jump_height_at(struct clock_jump jump, int64_t ns, unsigned decay_bits) {
    return jump.height_ns - ((ns - jump.at_ns) >> decay_bits);
}

/* `least` is the correction that the time has anyway, to which a jump decays. */
static inline int64_t amortization_at(const struct amortization *amortization, int64_t ns,
                                      int64_t least) {
    size_t low = LOWER_BOUND(amortization->count, at, amortization->jumps[at].at_ns <= ns);
    int64_t height =
        low ? jump_height_at(amortization->jumps[low - 1], ns, amortization->decay_bits) : least;
    return height > least ? height : least;
}
