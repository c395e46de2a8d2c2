/* Makes the library's private copy of MPI_COMM_WORLD. That needs every rank, and would hang if one
 * were untraced. So traced_ranks.h first finds out, with no MPI message, whether all will come. It
 * has two ways to do so, role_pmix.h and role_locks.h. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* Collective, and out of the program's sight: no call of an untraced rank can match it. If some
 * ranks may never come, a long wait is explained. Returns MPI_COMM_NULL on failure. */
MPI_Comm shake_hands(int rank, bool may_lack_ranks);
