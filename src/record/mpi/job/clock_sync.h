/* Measures each rank's clock against its parent's, by the shortest of many round trips. */
#pragma once

#include "mpi_transport/network.h"

/* Collective. The rank's log gets its own sample and those of its ancestors. With `fixed_trips` 0
 * it goes on until the shortest trip stops shrinking. */
void clock_sync(struct network *network, double tick_ns, int fixed_trips);
