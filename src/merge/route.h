/* Moves items between workers by recursive halving: a team splits in two, each worker hands its
 * partner what belongs to the other half, and the halves go on alone. A worker has about
 * log2(workers) partners, and items from one worker to another keep their order. */
#ifndef MERGE_ROUTE_H
#define MERGE_ROUTE_H

#include "merge/sorter.h"
#include "merge/worker.h"

/* A worker holds the logs of the ranks from its first up to the next worker's. */
static inline int32_t first_rank_of(int worker, int workers, int32_t ranks) {
    return (int32_t)(((int64_t)worker * ranks + workers - 1) / workers);
}

/* Takes each item to the worker that holds the rank in its first word, and into that one's sorter.
 */
void route_to_ranks(struct worker *worker, int32_t ranks, struct items *items,
                    struct sorter *arrivals);
/* Gives each worker of the team a slice of about equal size, in the order of the first three words.
 * Fewer than `least_slice` items are not split. */
void route_to_slices(struct worker *worker, struct team team, uint64_t least_slice,
                     struct items *items, struct sorter *arrivals);

#endif
