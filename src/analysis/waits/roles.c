#include "analysis/waits/roles.h"

#include "model/mpi_calls.h"
#include "model/record.h"

/* NOT_COLLECTIVE also for the collectives whose members are not lined up. Those are the calls that
 * involve ranks beyond their communicator, and those that hardly ever wait. */
static enum shape shape_of(const struct call_info *call) {
    bool is_io = call->family == MPELOG_FAMILY_IO;
    switch (call->waits_for) {
    case WAITS_FOR_ALL_MEMBERS:
        return call->order == ORDER_FIRST_IN_COMM ? NOT_COLLECTIVE : ALL_TO_ALL;
    case WAITS_FOR_SOME_MEMBERS:
        return is_io ? ALL_TO_ALL : NOT_COLLECTIVE;
    case WAITS_FOR_MAYBE_NOBODY:
        return is_io && call->order == ORDER_BY_NAME ? ALL_TO_ALL : NOT_COLLECTIVE;
    case WAITS_FOR_ROOT:
        return FROM_ROOT;
    case WAITS_FOR_ALL_AT_ROOT:
        return TO_ROOT;
    case WAITS_FOR_LOWER_RANKS:
        return FROM_LOWER;
    case WAITS_FOR_NEIGHBORS:
        return FROM_NEIGHBORS;
    default:
        return NOT_COLLECTIVE;
    }
}

/* Of a call that has no shape. */
static bool hides_partner(const struct call_info *call) {
    if (call->family == MPELOG_FAMILY_ONE_SIDED)
        return true;
    if (call->waits_for == WAITS_FOR_UNKNOWN)
        return call->form == FORM_BLOCKING && call->family != MPELOG_FAMILY_IO &&
               call->does != DOES_SESSION_INIT;
    return is_collective(call) && call->waits_for != WAITS_FOR_MAYBE_NOBODY;
}

static struct role role_of_call(const mpelog_name *name) {
    struct call_info call = call_info_of(name);
    if (call.does == DOES_INIT || call.does == DOES_FINALIZE)
        return (struct role){.kind = call.does == DOES_INIT ? INIT : FINALIZE};
    uint32_t family = call.family;
    enum shape shape = shape_of(&call);
    struct role role = {
        .kind = CALL,
        .shape = shape,
        .pattern = family == MPELOG_FAMILY_IO ? WAIT_AT_IO
                   : call.does == DOES_FENCE  ? WAIT_AT_FENCE
                                              : WAIT_AT_COLLECTIVE,
        .operation = call.does ? call.does : OPERATION_COUNT + call.id,
        .has_equal_parts = family == MPELOG_FAMILY_COLLECTIVE && !call.has_varying_counts &&
                           (shape == ALL_TO_ALL || shape == FROM_ROOT || shape == TO_ROOT),
        .is_barrier = call.does == DOES_BARRIER,
        .is_nonblocking = shape && call.form != FORM_BLOCKING,
        .is_persistent = shape && call.form == FORM_PERSISTENT,
        .is_io = family == MPELOG_FAMILY_IO,
        .is_poll = family == MPELOG_FAMILY_TEST,
        .is_probe = call.does == DOES_PROBE,
        .is_abort = call.does == DOES_ABORT,
        .hides_partner = !shape && hides_partner(&call),
        /* A ready send starts after its receive. */
        .is_blocking_send = is_blocking_send(&call) && call.send_mode != SEND_MODE_READY,
        .is_buffered_send = call.send_mode == SEND_MODE_BUFFERED,
        .ends_polling = family >= MPELOG_FAMILY_RECEIVE && family <= MPELOG_FAMILY_TEST,
        .takes_any = call.waits_for == WAITS_FOR_ANY_REQUEST,
        .is_aside = family == MPELOG_FAMILY_QUERY,
        .is_local = family == MPELOG_FAMILY_IO || family == MPELOG_FAMILY_DATATYPE ||
                    family == MPELOG_FAMILY_QUERY};
    role.communicates = shape || role.hides_partner ||
                        (family >= MPELOG_FAMILY_SEND && family <= MPELOG_FAMILY_REQUEST);
    role.drives_mpi =
        shape ? !role.is_nonblocking : role.ends_polling && call.form != FORM_NONBLOCKING;
    return role;
}

struct role role_of_name(const mpelog_name *name) {
    if (is_mpi_family(name->family))
        return role_of_call(name);
    switch (name->family) {
    case MPELOG_FAMILY_TRACER:
        return (struct role){.kind = CALL, .is_tracers = true, .is_aside = true, .is_local = true};
    case MPELOG_FAMILY_USER:
    case MPELOG_FAMILY_REGION:
        return (struct role){.kind = REGION, .is_users = true};
    case MPELOG_FAMILY_ATTRIBUTE:
        if (strcmp(name->text, "loop") == 0 || strcmp(name->text, "phase") == 0)
            return (struct role){.kind = REGION_BY_TEXT, .is_users = true};
        return (struct role){.kind = IGNORED, .is_users = true};
    case MPELOG_FAMILY_OPENMP:
        return (struct role){
            .kind = IGNORED, .is_openmp = true, .is_parallel_region = is_openmp_region(name)};
    default:
        return (struct role){.kind = IGNORED};
    }
}
