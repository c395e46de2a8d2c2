/* One worker of a merge, and its steps along the tree of workers.
 *
 * A worker that has failed goes on through every step with empty data, so that no other hangs.
 * What workers do next may therefore depend only on values that they have combined. */
#ifndef MERGE_TRANSPORT_WORKER_H
#define MERGE_TRANSPORT_WORKER_H

#include "merge/transport/transport.h"
#include "spill/items.h"

struct worker {
    struct transport *transport;
    int index, count;
    struct error error;
    struct scratch scratch;
    uint64_t bytes_moved, items_handled;
    uint64_t inbox[TRANSPORT_MAX_SIZE / sizeof(uint64_t)];
};

/* The workers first, first + 1, ... */
struct team {
    int first, count;
};

static inline struct team everyone(const struct worker *worker) {
    return (struct team){0, worker->count};
}

/* A binomial tree over a team, rooted at its first worker. Children come in rising order. */
int tree_parent(struct team team, int worker);
int tree_child(struct team team, int worker, int child_index);

/* Returns what `from` sent, in the worker's inbox. */
struct span worker_exchange(struct worker *worker, int to, struct span out, int from);
/* Sends one tape while it receives another. `out` is kept. */
void worker_exchange_tapes(struct worker *worker, int to, struct tape *out, int from,
                           struct tape *in);

typedef void combine_function(void *into, const void *from, size_t size);

/* Leaves the team's combined value with each of its workers. Lower workers are on the left. */
void tree_combine(struct worker *worker, struct team team, void *value, size_t size,
                  combine_function *combine);
/* For arrays of int64_t. */
void combine_sums(void *into, const void *from, size_t size);
void combine_maxima(void *into, const void *from, size_t size);

/* False if any worker has failed. Then each has the first one's error. */
bool workers_are_well(struct worker *worker);

#endif
