#include "export/otf2/calls.h"

#include "base/array.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct call_row {
    const char *name;
    enum call_action action;
    OTF2_RegionRole role;
    uint8_t operation;
};

#define COLLECTIVE(name, role)                                                                     \
    { #name, CALL_COLLECTIVE, OTF2_REGION_ROLE_##role, OTF2_COLLECTIVE_OP_##name }

static const struct call_row collectives[] = {
    COLLECTIVE(BARRIER, BARRIER),
    COLLECTIVE(BCAST, COLL_ONE2ALL),
    COLLECTIVE(SCATTER, COLL_ONE2ALL),
    COLLECTIVE(SCATTERV, COLL_ONE2ALL),
    COLLECTIVE(GATHER, COLL_ALL2ONE),
    COLLECTIVE(GATHERV, COLL_ALL2ONE),
    COLLECTIVE(REDUCE, COLL_ALL2ONE),
    COLLECTIVE(ALLGATHER, COLL_ALL2ALL),
    COLLECTIVE(ALLGATHERV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALL, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLW, COLL_ALL2ALL),
    COLLECTIVE(ALLREDUCE, COLL_ALL2ALL),
    COLLECTIVE(REDUCE_SCATTER, COLL_ALL2ALL),
    COLLECTIVE(REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
    COLLECTIVE(SCAN, COLL_OTHER),
    COLLECTIVE(EXSCAN, COLL_OTHER),
};

static const struct call_row transfers[] = {
    {"Put", CALL_PUT, OTF2_REGION_ROLE_RMA, 0},
    {"Get", CALL_GET, OTF2_REGION_ROLE_RMA, 0},
    {"Accumulate", CALL_ATOMIC, OTF2_REGION_ROLE_RMA, OTF2_RMA_ATOMIC_TYPE_ACCUMULATE},
    {"Get_accumulate", CALL_ATOMIC, OTF2_REGION_ROLE_RMA,
     OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE},
    {"Fetch_and_op", CALL_ATOMIC, OTF2_REGION_ROLE_RMA, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE},
    {"Compare_and_swap", CALL_ATOMIC, OTF2_REGION_ROLE_RMA, OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP},
    {"Win_fence", CALL_FENCE, OTF2_REGION_ROLE_RMA, 0},
};

static bool drop_ending(char *name, const char *ending) {
    size_t size = strlen(name), wanted = strlen(ending);
    if (size < wanted || strcmp(name + size - wanted, ending) != 0)
        return false;
    name[size - wanted] = '\0';
    return true;
}

/* `letter` in front makes the nonblocking form. */
static void look_up(struct call_meaning *call, const char *name, char letter,
                    const struct call_row *rows, size_t count) {
    for (const struct call_row *row = rows; row < rows + count; row++) {
        bool is_nonblocking = name[0] == letter && strcasecmp(name + 1, row->name) == 0;
        if (is_nonblocking || strcasecmp(name, row->name) == 0) {
            call->action = row->action;
            call->role = row->role;
            call->operation = row->operation;
            call->is_nonblocking = is_nonblocking || call->is_persistent;
        }
    }
}

static struct call_meaning file_call(const char *name) {
    bool reads = strstr(name, "_read") || strstr(name, "_iread");
    if (!reads && !strstr(name, "_write") && !strstr(name, "_iwrite"))
        return (struct call_meaning){.role = OTF2_REGION_ROLE_FILE_IO_METADATA};
    return (struct call_meaning){.action = reads ? CALL_READ : CALL_WRITE,
                                 .role = OTF2_REGION_ROLE_FILE_IO,
                                 .is_nonblocking = strstr(name, "File_i") != NULL,
                                 .is_collective = strstr(name, "_all") || strstr(name, "_ordered")};
}

struct call_meaning call_meaning_of(const mpelog_name *name) {
    const char *underscore = strchr(name->text, '_');
    char bare[64];
    snprintf(bare, sizeof bare, "%s", underscore ? underscore + 1 : name->text);
    drop_ending(bare, "_c");
    struct call_meaning call = {.role = OTF2_REGION_ROLE_FUNCTION};
    switch (name->family) {
    case MPELOG_FAMILY_USER:
    case MPELOG_FAMILY_REGION:
    case MPELOG_FAMILY_ATTRIBUTE:
        call.role = OTF2_REGION_ROLE_CODE;
        break;
    case MPELOG_FAMILY_TRACER:
        call.role = OTF2_REGION_ROLE_ARTIFICIAL;
        break;
    case MPELOG_FAMILY_SEND:
    case MPELOG_FAMILY_RECEIVE:
        call.role = OTF2_REGION_ROLE_POINT2POINT;
        break;
    case MPELOG_FAMILY_COLLECTIVE:
        call.action = CALL_NEIGHBORHOOD;
        call.role = OTF2_REGION_ROLE_COLL_OTHER;
        call.is_persistent = drop_ending(bare, "_init");
        look_up(&call, bare, 'I', collectives, COUNT_OF(collectives));
        break;
    case MPELOG_FAMILY_ONE_SIDED:
        look_up(&call, bare, 'R', transfers, COUNT_OF(transfers));
        break;
    case MPELOG_FAMILY_IO:
        return file_call(bare);
    default:
        break;
    }
    return call;
}
