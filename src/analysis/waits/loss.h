/* Time that was lost: how much, how much of that is presumed, and a case to look at. */
#ifndef ANALYSIS_WAITS_LOSS_H
#define ANALYSIS_WAITS_LOSS_H

#include "analysis/waits/call.h"

struct strand;

/* Reasons to count time as lost where the log only suggests it. */
enum presumption {
    PRESUMED_HOLD,   /* MPI held a member of a collective for one that it need not wait for */
    PRESUMED_STALL,  /* a transfer stood still while the partner was outside MPI */
    PRESUMED_TARGET, /* polls were for what a later call, which is no poll, completed */
    PRESUMED_GAPS,   /* a tight loop did nothing between its polls */
    PRESUMED_RETURN, /* a call that failed was not left early, by an exception or a jump */
    PRESUMPTIONS
};

struct presumed {
    int64_t ns[PRESUMPTIONS];
};

static inline void presumed_add(struct presumed *sum, const struct presumed *part) {
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        add_time(&sum->ns[kind], part->ns[kind]);
}

static inline int64_t presumed_total(const struct presumed *presumed) {
    int64_t ns = 0;
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        add_time(&ns, presumed->ns[kind]);
    return ns;
}

/* The kinds of wait come first, with the numbers of their patterns. */
enum loss_kind {
    STALLED = PATTERNS,
    TRANSFER,
    HIDDEN_PARTNER,
    FILE_ACCESS,
    OVERHEAD,
    POLLING,
    TRACER,
    LOSS_KINDS
};

/* Time that was lost in one way at one place. */
struct loss {
    uint32_t kind, pattern, name, region;
    uint64_t site;
    int64_t ns;
    struct presumed presumed;
    uint32_t places;   /* small losses are added to the first of their kind, and then have none */
    uint32_t added_to; /* the number of that one, or its own */
};

/* The same for all places of one way to lose time in one call. */
static inline uint64_t loss_key(const struct loss *loss) {
    return (uint64_t)(loss->kind * PATTERNS + loss->pattern) << 32 | loss->name;
}

/* One case of a loss. */
struct example {
    const struct strand *strand;
    int64_t ns, from_ns, until_ns;
};

/* What one rank suffered or caused of a wait's loss. */
struct rank_part {
    int64_t ns;
    struct example example;
    int32_t culprit; /* the rank that got most of the blame for the example */
};

/* A case of time in a call, and where it was. */
struct placed_example {
    struct example example;
    uint32_t name, region;
    uint64_t site;
};

/* Finds what has most of the time, with no table: `choice` has at least `lead_ns` of it. */
struct vote {
    uint64_t choice;
    int64_t lead_ns;
    struct placed_example longest; /* of that choice, since it took the lead */
};

enum { POLL_COLUMN, FLUSH_COLUMN, FIRST_CALL_COLUMN };

/* Time in a call, wherever it is made. */
struct expense {
    struct loss loss;
    struct placed_example longest;
    struct vote region, site, rank;
    uint32_t column; /* in each rank's `own_ns` */
};

#endif
