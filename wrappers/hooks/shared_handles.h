/* MPI returns one shared handle for operations that finish at once, so no wait would tell which of
 * them it completes. The program gets a finished generalized request in its place. */
#pragma once

#include "record/mpi/handles/requests.h"

static inline bool is_shared_handle(MPI_Request request) {
#if defined(MPICH)
    /* The top two bits tell the built-in handles, one for each kind of operation. */
    if (sizeof request == sizeof(int) && (uint32_t)(uintptr_t)request >> 30 == 1)
        return true;
#endif
    return REQUEST_KEY(request) == finished_send_key;
}

/* If it cannot, the handle stays as it is and the loss is counted. */
bool replace_shared_handle(MPI_Request *request);
