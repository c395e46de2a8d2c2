/* First finds the ranks that can still move, or be moved by those. Then looks for cycles among the
 * rest, in the graph of ranks and needs: ranks point to their needs, and needs to their ranks. */
#include "analysis/deadlock/parts.h"

#include <stdlib.h>

struct node {
    bool is_free, is_on_stack, is_in_cycle;
    ARRAY_OF(uint32_t) edges;
    size_t next_edge;
    uint32_t visit, lowest_reach;
};

/* Each level gives more ranks the benefit of the doubt. */
enum doubt { DOUBT_NOTHING, DOUBT_YOUNG_WAITS, DOUBT_CAVEATS };

struct graph {
    enum doubt doubt;
    struct standstill *standstill;
    struct node *nodes; /* the ranks, then the needs */
    uint32_t ranks, count;
};

static bool need_is_met(const struct graph *graph, const struct need *need) {
    size_t free_ranks = 0;
    for (size_t index = 0; index < need->ranks.count; index++)
        free_ranks += graph->nodes[need->ranks.items[index]].is_free;
    bool takes_any =
        need->kind == NEEDS_ANY || (need->kind == NEEDS_SOME && graph->doubt == DOUBT_CAVEATS);
    return takes_any ? free_ranks > 0 : free_ranks == need->ranks.count;
}

static bool holds_up(const struct graph *graph, const struct wish *wish) {
    return wish->need != NO_NEED && !(wish->escapes && graph->doubt == DOUBT_CAVEATS);
}

static bool thread_is_free(const struct graph *graph, const struct halt *halt) {
    if (graph->doubt >= DOUBT_YOUNG_WAITS && is_young_wait(graph->standstill, halt))
        return true;
    /* What a thread polls is never known for certain, so that does not free it. */
    size_t granted = halt->any_will_do && halt->is_unfollowed && !halt->is_polling;
    for (size_t index = 0; index < halt->wishes.count; index++) {
        const struct wish *wish = &halt->wishes.items[index];
        granted += !holds_up(graph, wish) || graph->nodes[graph->ranks + wish->need].is_free;
    }
    return halt->is_alive && (granted == halt->wishes.count || (halt->any_will_do && granted > 0));
}

static bool rank_is_free(const struct graph *graph, const struct halted_rank *rank) {
    if (!rank->has_log || (graph->doubt >= DOUBT_CAVEATS && rank->caveats))
        return true;
    bool has_live_thread = false;
    for (size_t index = rank->first_halt; index < rank->first_halt + rank->halt_count; index++) {
        has_live_thread |= graph->standstill->halts.items[index].is_alive;
        if (thread_is_free(graph, &graph->standstill->halts.items[index]))
            return true;
    }
    return !has_live_thread;
}

static bool try_to_free(struct graph *graph, uint32_t index) {
    struct node *node = &graph->nodes[index];
    if (node->is_free)
        return false;
    node->is_free = index < graph->ranks
                        ? rank_is_free(graph, &graph->standstill->ranks[index])
                        : need_is_met(graph, &graph->standstill->needs.items[index - graph->ranks]);
    return node->is_free;
}

static void add_edge(struct graph *graph, uint32_t from, uint32_t to) {
    struct node *node = &graph->nodes[from];
    bool is_repeat = node->edges.count > 0 && node->edges.items[node->edges.count - 1] == to;
    if (!is_repeat && !ARRAY_PUSH(node->edges, to))
        fail_memory(graph->standstill->error);
}

static void add_edges(struct graph *graph, bool is_reversed) {
    const struct standstill *standstill = graph->standstill;
    for (uint32_t index = 0; index < graph->count; index++)
        graph->nodes[index].edges.count = 0;
    for (const struct halt *halt = standstill->halts.items;
         halt < standstill->halts.items + standstill->halts.count; halt++) {
        for (size_t index = 0; index < halt->wishes.count; index++) {
            uint32_t ends[] = {(uint32_t)halt->rank, graph->ranks + halt->wishes.items[index].need};
            if (holds_up(graph, &halt->wishes.items[index]))
                add_edge(graph, ends[is_reversed], ends[!is_reversed]);
        }
    }
    for (uint32_t need = 0; need < standstill->needs.count; need++) {
        for (size_t index = 0; index < standstill->needs.items[need].ranks.count; index++) {
            uint32_t ends[] = {graph->ranks + need,
                               (uint32_t)standstill->needs.items[need].ranks.items[index]};
            add_edge(graph, ends[is_reversed], ends[!is_reversed]);
        }
    }
}

static void spread_freedom(struct graph *graph, uint32_t *stack) {
    size_t height = 0;
    add_edges(graph, true);
    for (uint32_t index = 0; index < graph->count; index++)
        if (try_to_free(graph, index))
            stack[height++] = index;
    while (height > 0) {
        const struct node *freed = &graph->nodes[stack[--height]];
        for (size_t edge = 0; edge < freed->edges.count; edge++)
            if (try_to_free(graph, freed->edges.items[edge]))
                stack[height++] = freed->edges.items[edge];
    }
}

/* A receive from any source needs its own rank too, which is no cycle if there are others. */
static bool holds_cycle(const struct graph *graph, const uint32_t *members, size_t count) {
    size_t ranks = 0;
    for (size_t index = 0; index < count && count > 1; index++)
        if (members[index] < graph->ranks ? ++ranks > 1
                                          : graph->nodes[members[index]].edges.count == 1)
            return true;
    return false;
}

/* Pops the strongly connected component of `root`. */
static void pop_component(struct graph *graph, uint32_t root, const uint32_t *stack,
                          size_t *height) {
    size_t top = *height;
    while (stack[--*height] != root)
        continue;
    bool is_cycle = holds_cycle(graph, stack + *height, top - *height);
    /* Doubtful waits may join more ranks to a cycle that is certain. It is still the one cycle. */
    for (size_t index = *height; index < top; index++)
        is_cycle &=
            stack[index] >= graph->ranks || !graph->standstill->ranks[stack[index]].is_in_cycle;
    for (size_t index = *height; index < top; index++) {
        graph->nodes[stack[index]].is_on_stack = false;
        graph->nodes[stack[index]].is_in_cycle = is_cycle;
    }
}

/* Tarjan's algorithm, with its recursion kept in `path`. */
static void search_from(struct graph *graph, uint32_t start, uint32_t *stack, uint32_t *path,
                        uint32_t *visits) {
    size_t height = 0, depth = 0;
    for (path[depth++] = start; depth > 0;) {
        uint32_t index = path[depth - 1];
        struct node *node = &graph->nodes[index];
        if (!node->visit) {
            node->visit = node->lowest_reach = ++*visits;
            node->is_on_stack = true;
            stack[height++] = index;
        }
        if (node->next_edge == node->edges.count) {
            if (node->lowest_reach == node->visit)
                pop_component(graph, index, stack, &height);
            depth--;
            continue;
        }
        const struct node *next = &graph->nodes[node->edges.items[node->next_edge]];
        if (!next->is_free && !next->visit) {
            path[depth++] = node->edges.items[node->next_edge];
            continue;
        }
        if (next->is_on_stack && next->lowest_reach < node->lowest_reach)
            node->lowest_reach = next->lowest_reach;
        node->next_edge++;
    }
}

static void note_cycles(const struct graph *graph) {
    struct standstill *standstill = graph->standstill;
    for (uint32_t index = 0; index < graph->ranks; index++) {
        struct halted_rank *rank = &standstill->ranks[index];
        bool is_in_cycle = graph->nodes[index].is_in_cycle;
        if (graph->doubt == DOUBT_CAVEATS)
            rank->is_in_cycle = is_in_cycle;
        else if (graph->doubt == DOUBT_YOUNG_WAITS)
            rank->may_be_in_cycle = is_in_cycle && !rank->is_in_cycle;
        else
            standstill->wants_later_look |=
                is_in_cycle && !rank->is_in_cycle && !rank->may_be_in_cycle;
    }
}

static void find_cycles_despite(struct standstill *standstill, enum doubt doubt) {
    struct graph graph = {
        .doubt = doubt, .standstill = standstill, .ranks = (uint32_t)standstill->rank_count};
    graph.count = graph.ranks + (uint32_t)standstill->needs.count;
    graph.nodes = calloc(graph.count + 1, sizeof *graph.nodes);
    uint32_t *stacks = calloc(2 * (size_t)graph.count + 1, sizeof *stacks), visits = 0;
    if (graph.nodes && stacks) {
        spread_freedom(&graph, stacks);
        add_edges(&graph, false);
        for (uint32_t index = 0; index < graph.ranks; index++)
            if (!graph.nodes[index].is_free && !graph.nodes[index].visit)
                search_from(&graph, index, stacks, stacks + graph.count, &visits);
        note_cycles(&graph);
    } else {
        fail_memory(standstill->error);
    }
    for (uint32_t index = 0; graph.nodes && index < graph.count; index++)
        free(graph.nodes[index].edges.items);
    free(graph.nodes);
    free(stacks);
}

void find_cycles(struct standstill *standstill) {
    find_cycles_despite(standstill, DOUBT_CAVEATS);
    find_cycles_despite(standstill, DOUBT_YOUNG_WAITS);
    find_cycles_despite(standstill, DOUBT_NOTHING);
}
