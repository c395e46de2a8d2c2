/* The repair of one rank's times: at each peak its clock jumps forward, then slowly falls back.
 * A time plus its lift never falls as time rises, so order and nesting survive. */
#ifndef CLOCK_LIFT_H
#define CLOCK_LIFT_H

#include <stddef.h>
#include <stdint.h>

struct peak {
    int64_t at_ns, height_ns;
};

struct lift {
    const struct peak *peaks; /* in time order, each above the fall of the one before */
    size_t count;
    unsigned fall_bits; /* the lift falls by 1 ns in every 2^fall_bits */
};

static inline int64_t peak_height_at(struct peak peak, int64_t ns, unsigned fall_bits) {
    return peak.height_ns - ((ns - peak.at_ns) >> fall_bits);
}

/* `least` is the correction that the time has anyway, to which the lift falls back. */
static inline int64_t lift_at(const struct lift *lift, int64_t ns, int64_t least) {
    size_t low = 0, high = lift->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lift->peaks[middle].at_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t height = low ? peak_height_at(lift->peaks[low - 1], ns, lift->fall_bits) : least;
    return height > least ? height : least;
}

#endif
