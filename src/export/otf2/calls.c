#include "export/otf2/calls.h"

#include "model/mpi_calls.h"
#include "model/record.h"

#define COLLECTIVE(name) [DOES_##name] = {CALL_COLLECTIVE, OTF2_COLLECTIVE_OP_##name}

static const struct {
    enum call_action action;
    uint8_t operation;
} operations[OPERATION_COUNT] = {
    COLLECTIVE(BARRIER),
    COLLECTIVE(BCAST),
    COLLECTIVE(SCATTER),
    COLLECTIVE(SCATTERV),
    COLLECTIVE(GATHER),
    COLLECTIVE(GATHERV),
    COLLECTIVE(REDUCE),
    COLLECTIVE(ALLGATHER),
    COLLECTIVE(ALLGATHERV),
    COLLECTIVE(ALLTOALL),
    COLLECTIVE(ALLTOALLV),
    COLLECTIVE(ALLTOALLW),
    COLLECTIVE(ALLREDUCE),
    COLLECTIVE(REDUCE_SCATTER),
    COLLECTIVE(REDUCE_SCATTER_BLOCK),
    COLLECTIVE(SCAN),
    COLLECTIVE(EXSCAN),
    [DOES_PUT] = {CALL_PUT, 0},
    [DOES_GET] = {CALL_GET, 0},
    [DOES_ACCUMULATE] = {CALL_ATOMIC, OTF2_RMA_ATOMIC_TYPE_ACCUMULATE},
    [DOES_GET_ACCUMULATE] = {CALL_ATOMIC, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE},
    [DOES_COMPARE_AND_SWAP] = {CALL_ATOMIC, OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP},
    [DOES_FENCE] = {CALL_FENCE, 0},
    [DOES_READ] = {CALL_READ, 0},
    [DOES_WRITE] = {CALL_WRITE, 0}};

static OTF2_RegionRole role_of_collective(const struct call_info *call) {
    return call->does == DOES_BARRIER                 ? OTF2_REGION_ROLE_BARRIER
           : call->waits_for == WAITS_FOR_ALL_MEMBERS ? OTF2_REGION_ROLE_COLL_ALL2ALL
           : call->waits_for == WAITS_FOR_ROOT        ? OTF2_REGION_ROLE_COLL_ONE2ALL
           : call->waits_for == WAITS_FOR_ALL_AT_ROOT ? OTF2_REGION_ROLE_COLL_ALL2ONE
                                                      : OTF2_REGION_ROLE_COLL_OTHER;
}

static OTF2_RegionRole role_of(const mpelog_name *name, const struct call_info *call,
                               enum call_action action) {
    switch (call->family) {
    case MPELOG_FAMILY_OPENMP:
        return is_openmp_region(name) ? OTF2_REGION_ROLE_PARALLEL : OTF2_REGION_ROLE_BARRIER;
    case MPELOG_FAMILY_USER:
    case MPELOG_FAMILY_REGION:
    case MPELOG_FAMILY_ATTRIBUTE:
        return OTF2_REGION_ROLE_CODE;
    case MPELOG_FAMILY_TRACER:
        return OTF2_REGION_ROLE_ARTIFICIAL;
    case MPELOG_FAMILY_SEND:
    case MPELOG_FAMILY_RECEIVE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case MPELOG_FAMILY_COLLECTIVE:
        return role_of_collective(call);
    case MPELOG_FAMILY_ONE_SIDED:
        return action == CALL_PLAIN ? OTF2_REGION_ROLE_FUNCTION : OTF2_REGION_ROLE_RMA;
    case MPELOG_FAMILY_IO:
        return action == CALL_PLAIN ? OTF2_REGION_ROLE_FILE_IO_METADATA : OTF2_REGION_ROLE_FILE_IO;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
}

struct call_meaning call_meaning_of(const mpelog_name *name) {
    struct call_info call = call_info_of(name);
    enum call_action action = operations[call.does].action;
    if (action == CALL_PLAIN && call.family == MPELOG_FAMILY_COLLECTIVE)
        action = CALL_NEIGHBORHOOD;
    return (struct call_meaning){.action = action,
                                 .role = role_of(name, &call, action),
                                 .operation = operations[call.does].operation,
                                 .is_nonblocking = call.form != FORM_BLOCKING,
                                 .is_persistent = call.form == FORM_PERSISTENT,
                                 .is_collective = is_collective(&call)};
}
