#include "record/mpi/handles/datatypes.h"

#include "record/mpi/handles/handles.h"

_Atomic uint64_t datatypes_epoch = 1;

int64_t datatype_look_up(struct thread *thread, MPI_Datatype type) {
    uint64_t epoch = datatypes_epoch;
    MPI_Count size = 0;
    if (!IS_WELL_FORMED(type, MPI_DATATYPE_NULL) || PMPI_Type_size_x(type, &size) != MPI_SUCCESS ||
        size < 0)
        return 0;
    cache_put(thread->types, (struct cached_handle){(uintptr_t)type, epoch, {.number = size}});
    return size;
}
