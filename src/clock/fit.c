#include "clock/fit.h"

#include <math.h>
#include <stdlib.h>

/* Samples nearer than this many errors would give a slope that is mostly noise. */
enum { KNOT_SPACING_IN_ERRORS = 64 };

struct level {
    const struct clock_sample *first, *last;
    int64_t worst_error;
    bool shares_clock;
};

static double difference(int64_t left, int64_t right) {
    return (double)wrapping_subtract(left, right);
}

static bool is_usable(const struct clock_sample *sample, int32_t level) {
    return sample->level == level && sample->tick_ns > 1e-4 && sample->tick_ns < 1e7 &&
           sample->error_ticks >= 0 && sample->error_ticks < INT64_C(1) << 48;
}

static struct level level_of(const struct clock_sample *samples, size_t count, int32_t index) {
    struct level level = {.shares_clock = index > 0};
    for (const struct clock_sample *sample = samples; sample < samples + count; sample++) {
        if (!is_usable(sample, index))
            continue;
        if (!level.first)
            level.first = sample;
        level.last = sample;
        if (sample->error_ticks > level.worst_error)
            level.worst_error = sample->error_ticks;
        double offset = fabs(difference(sample->tick, sample->reference));
        if (!sample->same_host || offset > (double)sample->error_ticks)
            level.shares_clock = false;
    }
    return level;
}

/* Beyond the samples, a measured slope is used only if it differs beyond doubt from the nominal. */
static double outer_slope(const struct level *level, double nominal) {
    double span = difference(level->last->tick, level->first->tick);
    double uncertainty = (double)(level->first->error_ticks + level->last->error_ticks);
    if (span <= uncertainty * KNOT_SPACING_IN_ERRORS)
        return nominal;
    double measured = difference(level->last->reference, level->first->reference) / span;
    return measured > 0 && fabs(measured / nominal - 1) > uncertainty / span ? measured : nominal;
}

static bool add_knot(struct line *line, int64_t tick, int64_t ns, int64_t error_ticks) {
    if (line->knots.count > 0) {
        struct knot *previous = &line->knots.items[line->knots.count - 1];
        double span = difference(tick, previous->from);
        if (span <= (double)error_ticks * KNOT_SPACING_IN_ERRORS || ns <= previous->to)
            return true;
        previous->slope = difference(ns, previous->to) / span;
    }
    return ARRAY_PUSH(line->knots, (struct knot){tick, ns, line->outer_slope});
}

/* Replaces the parent's line, which is empty at level 0, by the child's. */
static bool descend(struct line *line, const struct level *level, double nominal) {
    bool is_root = !line->knots.items;
    struct line child = {.outer_slope = outer_slope(level, nominal)};
    if (!is_root)
        child.outer_slope *= line->outer_slope;
    size_t hint = 0;
    bool added = true;
    int64_t previous_error = 0;
    for (const struct clock_sample *sample = level->first; added && sample <= level->last;
         sample++) {
        if (!is_usable(sample, level->first->level))
            continue;
        int64_t ns = is_root ? sample->reference : line_at(line, sample->reference, &hint);
        added = add_knot(&child, sample->tick, ns, sample->error_ticks + previous_error);
        previous_error = sample->error_ticks;
    }
    free(line->knots.items);
    *line = child;
    return added && child.knots.items;
}

static void describe(struct clock_fit *fit, const struct level *level) {
    size_t hint = 0;
    int64_t first_ns = line_at(&fit->line, level->first->tick, &hint);
    double span = difference(line_at(&fit->line, level->last->tick, &hint), first_ns);
    double own_span = difference(level->last->monotonic_ns, level->first->monotonic_ns);
    fit->offset_ns = wrapping_subtract(level->first->monotonic_ns, first_ns);
    fit->drift_measured = fit->line.knots.count > 1;
    fit->drift_ppb =
        fit->drift_measured && span > 0 ? scale_ticks(1000000000, own_span / span - 1) : 0;
}

bool clock_fit(struct clock_fit *fit, const struct clock_sample *samples, size_t count) {
    *fit = (struct clock_fit){0};
    double parent_tick_ns = 1;
    for (int32_t index = 0; index < CLOCK_MAX_LEVELS; index++) {
        struct level level = level_of(samples, count, index);
        if (!level.first)
            break;
        if (level.shares_clock)
            continue;
        if (!descend(&fit->line, &level, level.first->tick_ns / parent_tick_ns)) {
            clock_fit_free(fit);
            return false;
        }
        parent_tick_ns = level.first->tick_ns;
        fit->owner = level.first->rank;
        fit->owner_level = index;
        if (index > 0) {
            fit->error_ns += scale_ticks(level.worst_error, level.first->tick_ns) + 1;
            describe(fit, &level);
        }
    }
    return fit->line.knots.count > 0;
}

void clock_fit_free(struct clock_fit *fit) {
    free(fit->line.knots.items);
    fit->line = (struct line){0};
}
