/* The sizes of datatypes, cached for each thread. */
#pragma once

#include "record/runtime/thread.h"

#include <mpi.h>

/* Moves on whenever a handle may have come to mean another type. */
extern _Atomic uint64_t datatypes_epoch __attribute__((visibility("hidden")));

int64_t datatype_look_up(struct thread *thread, MPI_Datatype type);

/* 0 for a handle that is no type. */
static inline int64_t bytes_of(struct thread *thread, int64_t count, MPI_Datatype type) {
    uint64_t epoch = atomic_load_explicit(&datatypes_epoch, memory_order_relaxed);
    if (UNLIKELY(thread->last_type.handle != (uintptr_t)type || thread->last_type.epoch != epoch)) {
        const struct cached_handle *cached = cache_find(thread->types, (uintptr_t)type, epoch);
        if (!cached)
            return count > 0 ? count * datatype_look_up(thread, type) : 0;
        thread->last_type = *cached;
    }
    return count * thread->last_type.number;
}
