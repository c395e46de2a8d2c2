/* The outermost call of a thread, as the replay and the critical path see it. */
#pragma once

#include "analysis/waits/roles.h"
#include "analysis/waits/trace/sums.h"
#include "base/varint.h"
#include "model/record.h"

/* What the tracer adds to a call, to a poll that it folds, and for an event or an end of a region,
 * on a current processor. */
enum { TRACER_NS_A_CALL = 50, TRACER_NS_A_FOLDED_POLL = 15, TRACER_NS_A_MARK = 15 };
/* And to find a call's site, which it does before the call's time starts. */
enum { TRACER_NS_A_SITE = 20 };

/* Folded polls that overlap are one. */
struct call {
    bool is_open, is_folded, has_failed;
    uint32_t name;
    const struct role *role;
    int64_t start_ns, end_ns, inside_ns;
    int64_t polls;     /* if it is folded */
    int64_t waited_ns; /* once it is classified */
    uint64_t site;
    /* Of a probe; MPELOG_ANY where the log has none. */
    int32_t peer, tag;
    int64_t comm;
};

/* Folded polls are a loop that does nothing else if they fill half of their stretch, and leave no
 * more time between them than tracing a call takes. Any other time between polls is work. */
static inline int64_t call_mpi_ns(const struct call *call) {
    int64_t length_ns = call->end_ns - call->start_ns;
    if (!call->is_folded)
        return length_ns;
    int64_t gaps_ns = length_ns - call->inside_ns;
    if (call->site)
        gaps_ns -= time_min(call->polls, gaps_ns / TRACER_NS_A_SITE) * TRACER_NS_A_SITE;
    bool is_tight = gaps_ns <= call->inside_ns && gaps_ns / TRACER_NS_A_CALL < call->polls;
    return is_tight ? length_ns : call->inside_ns;
}

/* The part of the call's time in MPI that lies before `ns`. */
static inline int64_t call_mpi_before(const struct call *call, int64_t ns) {
    int64_t length_ns = call->end_ns - call->start_ns, mpi_ns = call_mpi_ns(call);
    int64_t part_ns = time_max(time_min(ns, call->end_ns), call->start_ns) - call->start_ns;
    return time_share(mpi_ns, part_ns, length_ns);
}

static inline void call_take(struct call *call, const mpelog_record *record,
                             const struct role *role) {
    bool is_folded = record->fields & MPELOG_HAS_INSIDE;
    int64_t end_ns = time_max(record->end_ns, record->start_ns);
    int64_t inside_ns = time_max(time_min(record->inside_ns, end_ns - record->start_ns), 0);
    int64_t polls = (int64_t)(record->calls & INT64_MAX);
    if (!call->is_open || record->start_ns >= call->end_ns) {
        /* Field by field, as clearing the whole struct first would take longer than all this. */
        call->is_open = true;
        call->is_folded = is_folded;
        call->has_failed = record->flags & MPELOG_FAILED;
        call->name = record->name;
        call->role = role;
        call->start_ns = record->start_ns;
        call->end_ns = end_ns;
        call->inside_ns = inside_ns;
        call->polls = polls;
        call->waited_ns = 0;
        call->site = record->site;
        call->peer = record->fields & MPELOG_HAS_PEER ? record->peer : MPELOG_ANY;
        call->tag = record->fields & MPELOG_HAS_TAG ? record->tag : MPELOG_ANY;
        call->comm = record->fields & MPELOG_HAS_COMM ? record->comm : MPELOG_ANY;
    } else if (call->is_folded && is_folded) {
        call->end_ns = time_max(call->end_ns, end_ns);
        add_time(&call->inside_ns, inside_ns);
        call->inside_ns = time_min(call->inside_ns, call->end_ns - call->start_ns);
        add_time(&call->polls, polls);
    }
}
