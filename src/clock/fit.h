/* src/clock turns a rank's ticks into times on the common clock, which is rank 0's CLOCK_MONOTONIC.
 *
 * A running program reads ticks (ticks.h), and now and then compares them with its parent's in a
 * tree of ranks. Such clock samples come in here, and out goes a piecewise linear map from ticks to
 * nanoseconds (line.h). If messages still run backwards, the merge corrects that map with bounds.h
 * and amortization.h.
 *
 * A rank keeps the samples of all its ancestors. Level 0 ties the root's ticks to nanoseconds, and
 * each further level ties a rank's ticks to its parent's. */
#pragma once

#include "clock/line.h"

enum { CLOCK_MAX_LEVELS = 64 };

struct clock_sample {
    int32_t level, rank;
    int32_t same_host; /* as the parent, and with the same tick source */
    int32_t unused;
    int64_t tick, reference;
    int64_t error_ticks; /* half the round trip */
    int64_t monotonic_ns;
    double tick_ns; /* the length of a tick by this rank's own clock */
};

struct clock_fit {
    struct line line;
    int32_t owner;       /* the highest ancestor whose clock this rank shares exactly */
    int32_t owner_level; /* the level of the owner's samples */
    int64_t offset_ns, drift_ppb, error_ns;
    bool drift_measured;
};

/* Takes samples in the order of measurement. False if none has level 0 or memory runs out. */
bool clock_fit(struct clock_fit *fit, const struct clock_sample *samples, size_t count);
void clock_fit_free(struct clock_fit *fit);
