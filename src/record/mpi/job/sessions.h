/* Follows a program's MPI sessions, which give the world's group when there is no MPI_Init. */
#pragma once

#include "record/mpi/job/tracing.h"

#if defined(MPI_SESSION_NULL)
void sessions_after_init(MPI_Session session, unsigned function, struct instant began);
void sessions_before_finalize(MPI_Session session);
#endif
