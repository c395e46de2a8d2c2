/* A rising, piecewise linear function from one clock's readings to another's. */
#pragma once

#include "base/array.h"
#include "base/varint.h"

struct knot {
    int64_t from, to;
    double slope; /* from this knot onwards */
};

struct line {
    ARRAY_OF(struct knot) knots; /* at least one */
    double outer_slope;          /* before the first knot and after the last */
};

/* Rounds down, and keeps the nonsense of a damaged log within range. */
static inline int64_t scale_ticks(int64_t ticks, double slope) {
    double scaled = (double)ticks * slope;
    return scaled > -0x1p60 && scaled < 0x1p60 ? (int64_t)scaled : 0;
}

/* `hint` remembers the last piece, so that readings in order cost no search. Start it at 0. */
static inline int64_t line_at(const struct line *line, int64_t from, size_t *hint) {
    const struct knot *knots = line->knots.items;
    size_t piece = *hint;
    while (piece + 1 < line->knots.count && knots[piece + 1].from <= from)
        piece++;
    while (piece > 0 && knots[piece].from > from)
        piece--;
    *hint = piece;
    int64_t distance = wrapping_subtract(from, knots[piece].from);
    double slope = distance < 0 ? line->outer_slope : knots[piece].slope;
    return wrapping_add(knots[piece].to, scale_ticks(distance, slope));
}

static inline void line_shift(struct line *line, int64_t amount) {
    for (size_t index = 0; index < line->knots.count; index++)
        line->knots.items[index].to = wrapping_add(line->knots.items[index].to, amount);
}
