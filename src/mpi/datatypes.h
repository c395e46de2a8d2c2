/* The sizes of datatypes, cached for each thread. */
#ifndef MPI_DATATYPES_H
#define MPI_DATATYPES_H

#include "runtime/thread.h"

#include <mpi.h>

/* Moves on whenever a handle may have come to mean another type. */
extern _Atomic uint64_t datatypes_epoch __attribute__((visibility("hidden")));

int64_t datatype_look_up(struct thread *thread, MPI_Datatype type);

static inline const struct cached_handle *cached_datatype(struct thread *thread,
                                                          MPI_Datatype type) {
    const struct cached_handle *cached = cache_place(thread->types, (uintptr_t)type);
    bool is_valid = cached->handle == (uintptr_t)type &&
                    cached->epoch == atomic_load_explicit(&datatypes_epoch, memory_order_relaxed);
    return is_valid ? cached : NULL;
}

/* For a type that MPI has accepted. With a count of 0 it need not be one. */
static inline int64_t bytes_of(struct thread *thread, int64_t count, MPI_Datatype type) {
    const struct cached_handle *cached = cached_datatype(thread, type);
    if (UNLIKELY(!cached))
        return count > 0 ? count * datatype_look_up(thread, type) : 0;
    return count * cached->number;
}

#endif
