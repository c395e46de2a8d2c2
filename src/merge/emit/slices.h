/* Cuts the items of a team into slices of about equal size, one for each worker. */
#pragma once

#include "merge/transport/worker.h"
#include "spill/sorter.h"

/* Slices are in the order of the first three words, and items from one worker to another keep their
 * order. Fewer than `least_slice` items are not split. */
void route_to_slices(struct worker *worker, struct team team, uint64_t least_slice,
                     struct items *items, struct sorter *arrivals);
