/* The nodes are the ranks and the dependencies. A rank points to the dependencies of its requests,
 * and a dependency to its ranks. A search first marks the nodes that can proceed: ranks that wait
 * for nothing, then all that those release. Among the rest it looks for cycles. */
#include "analysis/deadlock/cycles.h"

#include <stdlib.h>

struct node {
    bool can_proceed, is_on_stack, is_in_cycle;
    ARRAY_OF(uint32_t) edges;
    size_t next_edge;
    uint32_t visit, low_link;
};

struct search {
    const struct job_state *job;
    const struct wait_graph *graph;
    enum cycle_level level, *found;
    struct node *nodes; /* the ranks, then the dependencies */
    uint32_t ranks, count;
};

static bool dependency_is_met(const struct search *search, const struct dependency *dependency) {
    size_t proceeding = 0;
    for (size_t index = 0; index < dependency->ranks.count; index++)
        proceeding += search->nodes[dependency->ranks.items[index]].can_proceed;
    bool takes_any = dependency->kind == ON_ANY ||
                     (dependency->kind == ON_SOME && search->level == CERTAIN_CYCLE);
    return takes_any ? proceeding > 0 : proceeding == dependency->ranks.count;
}

static bool holds_up(const struct search *search, const struct awaited_request *awaited) {
    return awaited->dependency != NO_DEPENDENCY &&
           !(awaited->escapes && search->level == CERTAIN_CYCLE);
}

static bool thread_can_proceed(const struct search *search, const struct thread_state *thread) {
    if (search->level >= POSSIBLE_CYCLE && is_young_wait(search->job, thread))
        return true;
    /* What a thread polls is never known for certain, so that does not release it. */
    size_t met = thread->any_will_do && thread->is_unfollowed && !thread->is_polling;
    for (size_t index = 0; index < thread->awaited.count; index++) {
        const struct awaited_request *awaited = &thread->awaited.items[index];
        met += !holds_up(search, awaited) ||
               search->nodes[search->ranks + awaited->dependency].can_proceed;
    }
    return thread->is_alive && (met == thread->awaited.count || (thread->any_will_do && met > 0));
}

static bool rank_can_proceed(const struct search *search, const struct rank_state *rank) {
    if (!rank->has_log || (search->level == CERTAIN_CYCLE && rank->caveats))
        return true;
    bool has_live_thread = false;
    for (size_t index = rank->first_thread; index < rank->end_thread; index++) {
        has_live_thread |= search->job->threads.items[index].is_alive;
        if (thread_can_proceed(search, &search->job->threads.items[index]))
            return true;
    }
    return !has_live_thread;
}

static bool try_to_release(struct search *search, uint32_t index) {
    struct node *node = &search->nodes[index];
    if (node->can_proceed)
        return false;
    node->can_proceed =
        index < search->ranks
            ? rank_can_proceed(search, &search->job->ranks[index])
            : dependency_is_met(search, &search->graph->dependencies.items[index - search->ranks]);
    return node->can_proceed;
}

static void add_edge(struct search *search, uint32_t from, uint32_t to) {
    struct node *node = &search->nodes[from];
    bool is_repeat = node->edges.count > 0 && ARRAY_LAST(node->edges) == to;
    if (!is_repeat && !ARRAY_PUSH(node->edges, to))
        fail_memory(search->job->error);
}

static void add_edges(struct search *search, bool is_reversed) {
    const struct job_state *job = search->job;
    for (uint32_t index = 0; index < search->count; index++)
        search->nodes[index].edges.count = 0;
    for (const struct thread_state *thread = job->threads.items;
         thread < job->threads.items + job->threads.count; thread++) {
        for (size_t index = 0; index < thread->awaited.count; index++) {
            uint32_t ends[] = {(uint32_t)thread->rank,
                               search->ranks + thread->awaited.items[index].dependency};
            if (holds_up(search, &thread->awaited.items[index]))
                add_edge(search, ends[is_reversed], ends[!is_reversed]);
        }
    }
    for (uint32_t dependency = 0; dependency < search->graph->dependencies.count; dependency++) {
        for (size_t index = 0; index < search->graph->dependencies.items[dependency].ranks.count;
             index++) {
            uint32_t ends[] = {
                search->ranks + dependency,
                (uint32_t)search->graph->dependencies.items[dependency].ranks.items[index]};
            add_edge(search, ends[is_reversed], ends[!is_reversed]);
        }
    }
}

static void release_nodes(struct search *search, uint32_t *stack) {
    size_t height = 0;
    add_edges(search, true);
    for (uint32_t index = 0; index < search->count; index++)
        if (try_to_release(search, index))
            stack[height++] = index;
    while (height > 0) {
        const struct node *released = &search->nodes[stack[--height]];
        for (size_t edge = 0; edge < released->edges.count; edge++)
            if (try_to_release(search, released->edges.items[edge]))
                stack[height++] = released->edges.items[edge];
    }
}

/* A receive from any source depends on its own rank too, which is no cycle if there are others. */
static bool holds_cycle(const struct search *search, const uint32_t *members, size_t count) {
    size_t ranks = 0;
    for (size_t index = 0; index < count && count > 1; index++)
        if (members[index] < search->ranks ? ++ranks > 1
                                           : search->nodes[members[index]].edges.count == 1)
            return true;
    return false;
}

/* Pops the strongly connected component of `root`. */
static void pop_component(struct search *search, uint32_t root, const uint32_t *stack,
                          size_t *height) {
    size_t top = *height;
    while (stack[--*height] != root)
        continue;
    bool is_cycle = holds_cycle(search, stack + *height, top - *height);
    /* Uncertain waits may join more ranks to a cycle that is certain. It is still the one cycle. */
    for (size_t index = *height; index < top; index++)
        is_cycle &= stack[index] >= search->ranks || search->found[stack[index]] != CERTAIN_CYCLE;
    for (size_t index = *height; index < top; index++) {
        search->nodes[stack[index]].is_on_stack = false;
        search->nodes[stack[index]].is_in_cycle = is_cycle;
    }
}

/* Tarjan's algorithm, with its recursion kept in `path`. */
static void search_from(struct search *search, uint32_t start, uint32_t *stack, uint32_t *path,
                        uint32_t *visits) {
    size_t height = 0, depth = 0;
    for (path[depth++] = start; depth > 0;) {
        uint32_t index = path[depth - 1];
        struct node *node = &search->nodes[index];
        if (!node->visit) {
            node->visit = node->low_link = ++*visits;
            node->is_on_stack = true;
            stack[height++] = index;
        }
        if (node->next_edge == node->edges.count) {
            if (node->low_link == node->visit)
                pop_component(search, index, stack, &height);
            depth--;
            continue;
        }
        const struct node *next = &search->nodes[node->edges.items[node->next_edge]];
        if (!next->can_proceed && !next->visit) {
            path[depth++] = node->edges.items[node->next_edge];
            continue;
        }
        if (next->is_on_stack && next->low_link < node->low_link)
            node->low_link = next->low_link;
        node->next_edge++;
    }
}

static void search_level(const struct wait_graph *graph, enum cycle_level level,
                         enum cycle_level *found) {
    struct search search = {graph->job, graph, level, found,
                            .ranks = (uint32_t)graph->job->rank_count};
    search.count = search.ranks + (uint32_t)graph->dependencies.count;
    search.nodes = calloc(search.count + 1, sizeof *search.nodes);
    uint32_t *stacks = calloc(2 * (size_t)search.count + 1, sizeof *stacks), visits = 0;
    if (search.nodes && stacks) {
        release_nodes(&search, stacks);
        add_edges(&search, false);
        for (uint32_t index = 0; index < search.ranks; index++)
            if (!search.nodes[index].can_proceed && !search.nodes[index].visit)
                search_from(&search, index, stacks, stacks + search.count, &visits);
        for (uint32_t index = 0; index < search.ranks; index++)
            if (search.nodes[index].is_in_cycle && found[index] == NO_CYCLE)
                found[index] = level;
    } else {
        fail_memory(graph->job->error);
    }
    for (uint32_t index = 0; search.nodes && index < search.count; index++)
        free(search.nodes[index].edges.items);
    free(search.nodes);
    free(stacks);
}

enum cycle_level *find_cycles(const struct wait_graph *graph) {
    enum cycle_level *found =
        allocated(calloc((size_t)graph->job->rank_count + 1, sizeof *found), graph->job->error);
    for (enum cycle_level level = CERTAIN_CYCLE; found && level != NO_CYCLE; level--)
        search_level(graph, level, found);
    return found;
}
