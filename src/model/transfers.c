#include "model/transfers.h"

#include "model/mpi_calls.h"
#include "model/tally.h"

enum transfer_way transfer_way_of(const mpelog_name *name) {
    if (name->family != MPELOG_FAMILY_ONE_SIDED)
        return NO_TRANSFER;
    switch (call_info_of(name).does) {
    case DOES_PUT:
    case DOES_ACCUMULATE:
        return TRANSFER_PUT;
    case DOES_GET:
    case DOES_GET_ACCUMULATE:
    case DOES_COMPARE_AND_SWAP:
        return TRANSFER_GET;
    default:
        return NO_TRANSFER;
    }
}

bool transfers_add_call(struct map *transfers, const mpelog_record *call, enum transfer_way way) {
    if (way == NO_TRANSFER || call->kind != MPELOG_STATE || !(call->fields & MPELOG_HAS_PEER) ||
        call->rank < 0 || call->peer < 0 || call->flags & MPELOG_FAILED)
        return true;
    mpelog_transfer row = {.origin = call->rank, .target = call->peer};
    *(way == TRANSFER_PUT ? &row.puts : &row.gets) = 1;
    *(way == TRANSFER_PUT ? &row.put_bytes : &row.get_bytes) = (uint64_t)call->bytes;
    return transfers_add_row(transfers, &row);
}

bool transfers_add_row(struct map *transfers, const mpelog_transfer *row) {
    mpelog_transfer *sum = map_insert(transfers, traffic_key(row->origin, row->target));
    if (sum)
        *sum = (mpelog_transfer){row->origin,           row->target,
                                 sum->puts + row->puts, sum->put_bytes + row->put_bytes,
                                 sum->gets + row->gets, sum->get_bytes + row->get_bytes};
    return sum;
}
