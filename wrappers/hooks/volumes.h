/* The words in which calls.txt gives the bytes of a collective. They are used after the call has
 * succeeded, inside a wrapper that has `call`, `comm` and maybe `root`. */
#pragma once

#include "arguments.h"

#define BYTES(count, type) bytes_of(call.base.thread, (count), (type))
#define SUM(counts, size) sum_of_counts((counts), sizeof *(counts), (size))
#define MIXED_BYTES(counts, types, size)                                                           \
    mixed_bytes(call.base.thread, (counts), sizeof *(counts), (types), (size))

#define PEERS ((int64_t)call.group->peers->size)
#define MEMBERS ((int64_t)call.group->local.size)
#define OWN_PLACE (call.group->own_place)
#define NEIGHBORS out_degree(comm)
/* On an intercommunicator, the rest of the root's group takes no part. */
#define IDLE (root == MPI_PROC_NULL)
#define IS_BETWEEN_GROUPS (call.group->kind == MPELOG_INTERCOMM)
#define IS_ROOT (IS_BETWEEN_GROUPS ? root == MPI_ROOT : root == OWN_PLACE)
#define IMPLIED INT64_C(-1)

static inline void set_received(struct mpi_call *call, int64_t bytes) {
    if (bytes < 0)
        return;
    call->base.signature.what |= CLOG_VALUE;
    call->base.signature.where = (uint64_t)bytes;
}

/* Counts are int or, in the large-count forms, MPI_Count. */
int64_t sum_of_counts(const void *counts, size_t count_size, int64_t size);
int64_t mixed_bytes(struct thread *thread, const void *counts, size_t count_size,
                    const MPI_Datatype *types, int64_t size);
int out_degree(MPI_Comm comm);
