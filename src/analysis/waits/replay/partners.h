/* The partners that one call depended on, and which of them came last. */
#pragma once

#include "analysis/waits/trace/timeline.h"

/* A call waits for these one after the other, so that no time counts twice. */
enum wait_phase {
    FOR_SENDER,
    FOR_MEMBERS,    /* those of a collective whose data it needs */
    FOR_ANY_MEMBER, /* one that it need not wait for, but seems to have been held for */
    FOR_RECEIVER,
    FOR_PROGRESS, /* a partner's return to MPI */
    WAIT_PHASES
};

struct partners {
    const struct trace *trace;
    const struct timeline *timeline; /* whose open call it is */
    bool has_any;
    unsigned phases; /* a bit for each that has a `latest` */
    struct moment latest[WAIT_PHASES];
    enum pattern patterns[WAIT_PHASES];
    /* The return to MPI that ended a partner's longest absence during the call. */
    int64_t away_ns;
    struct moment back;
    enum pattern back_pattern;
    /* The latest of them all, by each clock. */
    int64_t at_ns, ideal_ns;
    double changed_ns;
};

/* Sets only what is read before it is written, as this is done for every call. */
static inline void partners_begin(struct partners *partners, const struct trace *trace,
                                  const struct timeline *timeline) {
    partners->trace = trace;
    partners->timeline = timeline;
    partners->has_any = false;
    partners->phases = 0;
    partners->away_ns = 0;
    partners->at_ns = partners->ideal_ns = -LIMIT_TIME_NS;
    partners->changed_ns = (double)-LIMIT_TIME_NS;
}

static inline bool partners_have(const struct partners *partners, enum wait_phase phase) {
    return partners->phases >> phase & 1;
}

static inline void partners_add(struct partners *partners, enum wait_phase phase,
                                enum pattern pattern, const struct moment *partner) {
    const struct trace *trace = partners->trace;
    partners->has_any = true;
    /* Only an error of the clocks puts the partner after the end of the call. */
    int64_t at_ns = time_min(partner->at_ns, partners->timeline->call.end_ns);
    partners->at_ns = time_max(partners->at_ns, at_ns);
    double changed_ns = partner->changed_ns - (double)clipped_length(trace, at_ns, partner->at_ns);
    partners->ideal_ns =
        time_max(partners->ideal_ns, time_min(partner->ideal_ns, clipped(trace, at_ns)));
    if (changed_ns > partners->changed_ns)
        partners->changed_ns = changed_ns;
    if (partner->link.timeline == partners->timeline ||
        (partners_have(partners, phase) && partners->latest[phase].at_ns >= at_ns))
        return;
    partners->phases |= 1U << phase;
    partners->latest[phase] = *partner;
    partners->latest[phase].at_ns = at_ns;
    partners->patterns[phase] = pattern;
}
