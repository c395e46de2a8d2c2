/* doc/reference/calls.md says what a collective's `bytes` and `value` are. */
#include "export/otf2/volumes.h"

#include "model/record.h"

static uint64_t times(uint64_t count, uint64_t bytes) {
    uint64_t product;
    return __builtin_mul_overflow(count, bytes, &product) ? INT64_MAX : product;
}

/* For a call whose receive buffer may have any size. A guess is never 0, or Scalasca would have
 * this rank alone skip the operation, and hang. */
static struct volume with_buffer(const mpelog_record *call, uint64_t sent, uint64_t senders,
                                 uint64_t guess) {
    if (call->fields & MPELOG_HAS_VALUE)
        return (struct volume){sent, times(senders, (uint64_t)time_max(call->value, 0)), false};
    bool has_bytes = call->fields & MPELOG_HAS_BYTES;
    return (struct volume){sent, guess ? guess : has_bytes, true};
}

static struct volume of_root(OTF2_CollectiveOp operation, const mpelog_record *call, uint64_t bytes,
                             struct membership own) {
    uint64_t all = times(own.peers, bytes), own_block = own.is_between_groups ? 0 : bytes;
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BCAST:
        return (struct volume){all, own_block, false};
    case OTF2_COLLECTIVE_OP_REDUCE:
        return (struct volume){own_block, all, false};
    case OTF2_COLLECTIVE_OP_SCATTER:
        return (struct volume){bytes, own_block / own.peers, false};
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return own.is_between_groups ? (struct volume){bytes, 0, false}
                                     : with_buffer(call, bytes, 1, bytes / own.peers);
    case OTF2_COLLECTIVE_OP_GATHER:
        return (struct volume){own_block, own.is_between_groups ? bytes : all, false};
    default:
        return own.is_between_groups ? (struct volume){0, bytes, false}
                                     : with_buffer(call, bytes, 1, all);
    }
}

struct volume volume_of(OTF2_CollectiveOp operation, const mpelog_record *call,
                        struct membership own) {
    own.peers += own.peers == 0;
    uint64_t bytes = (uint64_t)time_max(call->bytes, 0), all = times(own.peers, bytes);
    uint64_t later = own.peers > own.place ? own.peers - own.place - 1 : 0;
    bool is_root = call->peer == call->rank;
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return is_root ? of_root(operation, call, bytes, own) : (struct volume){0, bytes, false};
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return is_root ? of_root(operation, call, bytes, own) : (struct volume){bytes, 0, false};
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
        return (struct volume){all, all, false};
    case OTF2_COLLECTIVE_OP_ALLGATHER:
        return own.is_between_groups ? with_buffer(call, all, 1, all)
                                     : (struct volume){all, all, false};
    case OTF2_COLLECTIVE_OP_ALLGATHERV:
        return with_buffer(call, all, 1, all);
    case OTF2_COLLECTIVE_OP_ALLTOALL:
        return own.is_between_groups ? with_buffer(call, bytes, 1, bytes)
                                     : (struct volume){bytes, bytes, false};
    case OTF2_COLLECTIVE_OP_ALLTOALLV:
    case OTF2_COLLECTIVE_OP_ALLTOALLW:
        return with_buffer(call, bytes, 1, bytes);
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
        return with_buffer(call, bytes, own.peers, bytes);
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        return (struct volume){bytes, bytes, false};
    case OTF2_COLLECTIVE_OP_SCAN:
        return (struct volume){times(later + 1, bytes), times(own.place + 1, bytes), false};
    case OTF2_COLLECTIVE_OP_EXSCAN:
        return (struct volume){times(later, bytes), times(own.place, bytes), false};
    default:
        return (struct volume){0};
    }
}
