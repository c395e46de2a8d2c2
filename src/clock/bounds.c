#include "clock/bounds.h"

#include "base/varint.h"

/* Each pass carries a bound at least one message further. */
enum { MOST_PASSES = 256 };

static const struct adjustable_clock known_clock = {.is_fixed = true};

/* Bounds cross where a clock has wandered between two messages. They then meet halfway for good,
 * as further passes would only drive them apart. */
static bool tighten(struct adjustable_clock *clock, int64_t least, int64_t most) {
    if (!clock || clock->is_fixed || (least <= clock->least && most >= clock->most))
        return false;
    clock->least = least > clock->least ? least : clock->least;
    clock->most = most < clock->most ? most : clock->most;
    clock->is_fixed = clock->least >= clock->most;
    if (clock->is_fixed)
        clock->least = clock->most = clock->least / 2 + clock->most / 2;
    return true;
}

static bool pass_bounds_on(struct clock_bounds *bounds) {
    bool has_changed = false;
    for (size_t index = 0; index < bounds->edges.count; index++) {
        const struct clock_edge *edge = &bounds->edges.items[index];
        struct adjustable_clock *sender = map_find(&bounds->clocks, (uint32_t)edge->sender);
        struct adjustable_clock *receiver = map_find(&bounds->clocks, (uint32_t)edge->receiver);
        int64_t most = (sender ? sender : &known_clock)->most;
        int64_t least = (receiver ? receiver : &known_clock)->least;
        if (most != INT64_MAX)
            has_changed |= tighten(receiver, INT64_MIN, wrapping_add(most, edge->slack));
        if (least != INT64_MIN)
            has_changed |= tighten(sender, wrapping_subtract(least, edge->slack), INT64_MAX);
    }
    return has_changed;
}

/* Clocks that no message ties to a known one are fitted to one of themselves. */
static bool fix_an_unbounded_clock(struct clock_bounds *bounds) {
    for (size_t index = 0; index < bounds->edges.count; index++) {
        struct adjustable_clock *clock =
            map_find(&bounds->clocks, (uint32_t)bounds->edges.items[index].sender);
        if (clock && clock->least == INT64_MIN && clock->most == INT64_MAX)
            return tighten(clock, clock->ahead, clock->ahead);
    }
    return false;
}

/* The truth lies within the bounds, so a move onto them never makes a clock worse. Bounds that are
 * far apart say little, and their middle is taken only where they are close. */
static void move_inside(struct adjustable_clock *clock, int64_t margin) {
    if (has_both_bounds(clock) && clock->most / 2 - clock->least / 2 <= margin)
        clock->ahead = clock->least / 2 + clock->most / 2;
    else if (clock->most < clock->ahead)
        clock->ahead = wrapping_subtract(clock->most, margin);
    else if (clock->least > clock->ahead)
        clock->ahead = wrapping_add(clock->least, margin);
}

void solve_clock_bounds(struct clock_bounds *bounds) {
    FOR_EACH_VALUE(struct adjustable_clock, clock, &bounds->clocks)
        *clock = (struct adjustable_clock){clock->ahead, INT64_MIN, INT64_MAX, false};
    for (int pass = 0; pass < MOST_PASSES; pass++)
        if (!pass_bounds_on(bounds) && !fix_an_unbounded_clock(bounds))
            break;
    FOR_EACH_VALUE(struct adjustable_clock, clock, &bounds->clocks)
        move_inside(clock, bounds->margin);
}
