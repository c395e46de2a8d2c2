/* The merge at the end of a run, in which each rank is a worker, and what the user is told of it.
 */
#ifndef MPI_FINAL_MERGE_H
#define MPI_FINAL_MERGE_H

#include "mpi/network.h"

/* Collective. `directory` is empty on a rank that has no log. A good merge removes the rank logs.
 */
bool final_merge(struct network *network, const char *directory, const char *tmpdir,
                 const char *output);
/* `is_scattered`: the other ranks have directories of their own beside this one. */
void suggest_offline_merge(const char *reason, const char *directory, bool is_scattered,
                           const char *output);

#endif
