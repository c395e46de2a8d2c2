/* Turns one thread's states into its passes through stretches, for code that reads only a part of
 * the log. */
#pragma once

#include "analysis/waits/stretches/stretch.h"

/* Starts as zeros. */
struct pass {
    bool has_begun, has_ended;
    struct call_site from, to;
    int64_t from_ns; /* the end of the call before */
    struct call call;
    int64_t work_ns;  /* before the call, and between its polls */
    int64_t flush_ns; /* since the call */
};

/* Returns whether the state is a call that ends a new pass. */
static inline bool pass_take(struct pass *pass, const struct trace *trace,
                             const mpelog_record *state) {
    const struct role *role = &trace->roles[state->name];
    if (pass->has_ended || (role->kind != CALL && role->kind != INIT && role->kind != FINALIZE))
        return false;
    if (!pass->has_begun || role->kind == INIT) {
        *pass = (struct pass){.has_begun = true, .to.call = NO_CALL};
        pass->call.end_ns = role->kind == INIT ? state->end_ns : state->start_ns;
    }
    if (state->start_ns < pass->call.end_ns || role->kind == INIT)
        return false;
    if (role->is_tracers) {
        add_time(&pass->flush_ns, state->end_ns - state->start_ns);
        return false;
    }
    pass->from = pass->to;
    pass->to = (struct call_site){state->name, state->site};
    pass->from_ns = pass->call.end_ns;
    call_take(&pass->call, state, role);
    pass->has_ended = role->kind == FINALIZE || state->flags & MPELOG_OPEN;
    if (pass->has_ended)
        pass->call.end_ns = state->start_ns;
    int64_t other_ns = pass->has_ended ? 0 : call_mpi_ns(&pass->call);
    pass->work_ns = time_max(pass->call.end_ns - pass->from_ns - other_ns - pass->flush_ns, 0);
    pass->flush_ns = 0;
    return true;
}
