#include "analysis/deadlock/wait_graph.h"

#include <stdlib.h>

static int compare_ranks(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

uint32_t remember_dependency(struct wait_graph *graph, uint64_t key, uint32_t dependency) {
    uint32_t *known = allocated(map_insert(&graph->known, key), graph->job->error);
    if (known)
        *known = dependency;
    return dependency;
}

uint32_t add_dependency(struct wait_graph *graph, struct dependency dependency) {
    if (dependency.ranks.count > 0) {
        ARRAY_SORT(dependency.ranks, compare_ranks);
        if (ARRAY_PUSH(graph->dependencies, dependency))
            return (uint32_t)graph->dependencies.count - 1;
        fail_memory(graph->job->error);
    }
    free(dependency.ranks.items);
    return NO_DEPENDENCY;
}

uint32_t dependency_of_peer(struct wait_graph *graph, int32_t peer) {
    if (!is_rank(graph->job, peer))
        return UNKNOWN_DEPENDENCY;
    uint64_t key = hash_word(hash_word(0, KEY_OF_PEER), (uint32_t)peer);
    const uint32_t *known = map_find(&graph->known, key);
    if (known)
        return *known;
    struct dependency dependency = {0};
    add_rank(graph->job, &dependency.ranks, peer);
    return remember_dependency(graph, key, add_dependency(graph, dependency));
}

/* A receive from any source is not taken to wait for its own rank, unless there is no other. */
rising_ranks ranks_awaited_by(const struct wait_graph *graph, const struct thread_state *thread) {
    rising_ranks ranks = {0};
    uint32_t last = NO_DEPENDENCY;
    for (const struct awaited_request *awaited = thread->awaited.items;
         awaited < thread->awaited.items + thread->awaited.count; awaited++) {
        const struct dependency *dependency =
            awaited->dependency == NO_DEPENDENCY || awaited->dependency == last
                ? NULL
                : &graph->dependencies.items[awaited->dependency];
        for (size_t index = 0; dependency && index < dependency->ranks.count; index++)
            if (dependency->ranks.items[index] != thread->rank || dependency->ranks.count == 1)
                add_rank(graph->job, &ranks, dependency->ranks.items[index]);
        last = awaited->dependency;
    }
    if (ranks.count == 0)
        return ranks;
    ARRAY_SORT(ranks, compare_ranks);
    size_t kept = 1;
    for (size_t index = 1; index < ranks.count; index++)
        if (ranks.items[index] != ranks.items[kept - 1])
            ranks.items[kept++] = ranks.items[index];
    ranks.count = kept;
    return ranks;
}

void wait_graph_free(struct wait_graph *graph) {
    for (size_t index = 0; index < graph->dependencies.count; index++)
        free(graph->dependencies.items[index].ranks.items);
    free(graph->dependencies.items);
    free(graph->mismatches.items);
    free(graph->near_misses.items);
    map_free(&graph->known);
}
