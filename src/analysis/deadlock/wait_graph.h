/* Who waits for whom. Each awaited request of the job points to a dependency, which is a set of
 * ranks. Requests share them, so that a collective of n ranks needs n edges and not n * n. */
#pragma once

#include "analysis/deadlock/history.h"

/* For a request that some rank may hold up, where the log does not say which. */
enum { UNKNOWN_DEPENDENCY = NO_DEPENDENCY - 1 };

/* Ranks that must act before a request can complete. */
struct dependency {
    enum { ON_ALL, ON_ANY, ON_SOME /* at least one, and MPI may want them all */ } kind;
    rising_ranks ranks;
};

/* Ranks that are at the same place in a communicator's order of collectives, in different ones. */
struct mismatch {
    int64_t comm;
    int32_t rank, other_rank;
    uint32_t name, other_name;
    int32_t root, other_root; /* -1 for none */
};

/* A send that nobody takes, and that differs in one respect from a receive that gets nothing. */
struct near_miss {
    struct envelope receive, send;
};

struct wait_graph {
    const struct job_state *job;
    ARRAY_OF(struct dependency) dependencies;
    struct map known; /* indices of dependencies, by a key for what they were worked out from */
    /* Likely causes, which are found along the way. */
    ARRAY_OF(struct mismatch) mismatches;
    ARRAY_OF(struct near_miss) near_misses;
};

enum { KEY_OF_PEER = 1, KEY_OF_ANY_SOURCE };

void wait_graph_free(struct wait_graph *graph);

/* Takes over the ranks, in any order, and returns an index. With none it returns NO_DEPENDENCY. */
uint32_t add_dependency(struct wait_graph *graph, struct dependency dependency);
/* Puts the dependency into `known`, and returns it. */
uint32_t remember_dependency(struct wait_graph *graph, uint64_t key, uint32_t dependency);
uint32_t dependency_of_peer(struct wait_graph *graph, int32_t peer);

/* The caller frees the items. */
rising_ranks ranks_awaited_by(const struct wait_graph *graph, const struct thread_state *thread);
