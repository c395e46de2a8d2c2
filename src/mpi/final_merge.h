/* The merge at the end of a run, in which each rank is a worker, and what the user is told of it.
 */
#ifndef MPI_FINAL_MERGE_H
#define MPI_FINAL_MERGE_H

#include "mpi/roll_call.h"

/* Collective. `directory` is empty on a rank that has no log. A good merge removes the rank logs.
 */
bool final_merge(struct network *network, const struct roll_call *roll, const char *directory,
                 const char *tmpdir, const char *output);

#endif
