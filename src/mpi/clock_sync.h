/* Measures each rank's clock against its parent's, by the shortest of many round trips. */
#ifndef MPI_CLOCK_SYNC_H
#define MPI_CLOCK_SYNC_H

#include "mpi/network.h"

/* Collective. The rank's log gets its own sample and those of its ancestors. */
void clock_sync(struct network *network, double tick_ns);
/* For a rank that sends no messages: ties its ticks to its own clock. */
void clock_sample_alone(int rank, double tick_ns);

#endif
