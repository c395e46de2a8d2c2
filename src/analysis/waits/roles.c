#include "analysis/waits/roles.h"

#include "base/array.h"
#include "model/record.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The first that fits counts. */
static const struct {
    const char *glob;
    enum shape shape;
    bool has_equal_parts;
} collectives[] = {{"Barrier", ALL_TO_ALL, true},
                   {"Allreduce", ALL_TO_ALL, true},
                   {"Allgather", ALL_TO_ALL, true},
                   {"Alltoall", ALL_TO_ALL, true},
                   {"Reduce_scatter_block", ALL_TO_ALL, true},
                   {"Allgatherv", ALL_TO_ALL, false},
                   {"Alltoall[vw]", ALL_TO_ALL, false},
                   {"Reduce_scatter", ALL_TO_ALL, false},
                   {"Bcast", FROM_ROOT, true},
                   {"Scatter", FROM_ROOT, true},
                   {"Scatterv", FROM_ROOT, false},
                   {"Reduce", TO_ROOT, true},
                   {"Gather", TO_ROOT, true},
                   {"Gatherv", TO_ROOT, false},
                   {"Scan", FROM_LOWER, false},
                   {"Exscan", FROM_LOWER, false},
                   {"Neighbor_*", FROM_NEIGHBORS, false},
                   {"Comm_dup*", ALL_TO_ALL, false},
                   {"Comm_idup*", ALL_TO_ALL, false},
                   {"Comm_create", ALL_TO_ALL, false},
                   {"Comm_split*", ALL_TO_ALL, false},
                   {"*_sub", ALL_TO_ALL, false},
                   {"Cart_create", ALL_TO_ALL, false},
                   {"*graph_create*", ALL_TO_ALL, false},
                   {"Intercomm_merge", ALL_TO_ALL, false},
                   {"Win_fence", ALL_TO_ALL, false},
                   {"Win_create", ALL_TO_ALL, false},
                   {"Win_create_dynamic", ALL_TO_ALL, false},
                   {"Win_allocate*", ALL_TO_ALL, false},
                   {"Win_free", ALL_TO_ALL, false},
                   {"File_open", ALL_TO_ALL, false},
                   {"File_close", ALL_TO_ALL, false},
                   {"File_sync", ALL_TO_ALL, false},
                   {"File_preallocate", ALL_TO_ALL, false},
                   {"File_set_size", ALL_TO_ALL, false},
                   {"File_set_view", ALL_TO_ALL, false},
                   {"File_*_all", ALL_TO_ALL, false},
                   {"File_*_ordered", ALL_TO_ALL, false},
                   {"File_*_begin", ALL_TO_ALL, false}};

static bool fits(const char *glob, const char *call) {
    return fnmatch(glob, call, FNM_CASEFOLD) == 0;
}

/* Apart from one-sided calls, and those whose members or messages are in the log. */
static bool waits_for_unlogged_partners(const char *call) {
    static const char *const globs[] = {"Comm_create_*group", "Intercomm_create*", "Comm_accept",
                                        "Comm_*connect",      "Comm_spawn*",       "Comm_join",
                                        "*detach*",           "Buffer_flush",      "*_flush_buffer",
                                        "Session_finalize"};
    for (size_t row = 0; row < COUNT_OF(globs); row++)
        if (fits(globs[row], call))
            return true;
    return false;
}

static bool drop_ending(char *call, const char *ending) {
    size_t size = strlen(call), wanted = strlen(ending);
    if (size <= wanted || strcmp(call + size - wanted, ending) != 0)
        return false;
    call[size - wanted] = '\0';
    return true;
}

static void find_collective(struct role *role, uint32_t family, char *call) {
    if (family == MPELOG_FAMILY_COLLECTIVE) {
        role->is_persistent = drop_ending(call, "_init");
        role->is_nonblocking = role->is_persistent || fits("I*", call);
        call += fits("I*", call);
    } else {
        role->is_nonblocking = fits("Comm_idup*", call) || fits("File_i*", call);
    }
    role->is_barrier = fits("Barrier", call);
    role->pattern = role->is_io               ? WAIT_AT_IO
                    : fits("Win_fence", call) ? WAIT_AT_FENCE
                                              : WAIT_AT_COLLECTIVE;
    for (size_t row = 0; row < COUNT_OF(collectives) && !role->shape; row++)
        if (fits(collectives[row].glob, call)) {
            role->shape = (uint8_t)collectives[row].shape;
            role->has_equal_parts = collectives[row].has_equal_parts;
            role->operation = (uint8_t)row;
        }
}

static struct role role_of_call(const mpelog_name *name) {
    uint32_t family = name->family;
    char call[64];
    /* MPE1 logs MPI_Send as SEND. */
    snprintf(call, sizeof call, "%s", name->text + (fits("MPI_*", name->text) ? 4 : 0));
    drop_ending(call, "_c");
    if (fits("Init", call) || fits("Init_thread", call))
        return (struct role){.kind = INIT};
    if (fits("Finalize", call))
        return (struct role){.kind = FINALIZE};
    struct role role = {
        .kind = CALL,
        .is_io = family == MPELOG_FAMILY_IO,
        .is_poll = family == MPELOG_FAMILY_TEST,
        .is_probe = fits("*probe", call),
        .is_abort = fits("Abort", call),
        .is_blocking_send = fits("Send", call) || fits("Ssend", call) || fits("Sendrecv", call) ||
                            fits("Sendrecv_replace", call),
        .is_buffered_send = fits("*bsend", call),
        .ends_polling = family >= MPELOG_FAMILY_RECEIVE && family <= MPELOG_FAMILY_TEST,
        .takes_any = fits("*any", call) || fits("*some", call),
        .is_aside = family == MPELOG_FAMILY_QUERY,
        .is_local = family == MPELOG_FAMILY_IO || family == MPELOG_FAMILY_DATATYPE ||
                    family == MPELOG_FAMILY_QUERY};
    find_collective(&role, family, call);
    role.hides_partner =
        !role.shape && (family == MPELOG_FAMILY_ONE_SIDED || waits_for_unlogged_partners(call));
    role.communicates = role.shape || role.hides_partner ||
                        (family >= MPELOG_FAMILY_SEND && family <= MPELOG_FAMILY_REQUEST);
    role.drives_mpi =
        role.shape ? !role.is_nonblocking : role.ends_polling && !fits("I*recv", call);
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
    default:
        return (struct role){.kind = IGNORED};
    }
}
