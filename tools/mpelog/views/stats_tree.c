/* mpelog stats --tree: time by path of states, and CPU time by path of sampled functions. */
#include "analysis/profile/call_tree.h"
#include "analysis/symbols/short_names.h"
#include "measures.h"
#include "stats.h"

enum {
    SOURCES = TREE_OF_SAMPLES + 1,
    DEEPEST_INDENT = 60,
    SHOWN_SHARE_DIVISOR = 200,
    MOST_SHOWN_NODES = 100
};

/* Labels stand last, as they are long and indented. */
static void add_node(struct table *table, const char *label, const struct tree_node *node,
                     uint64_t whole_ns, enum tree_source source) {
    const struct spread *measures = node->measures;
    double share = whole_ns ? (double)measures[MEASURE_INCLUSIVE].sum / (double)whole_ns : 0;
    bool has_own = node->kind != NODE_ROOT && node->kind != NODE_GROUP;
    table_format(table, "%.1f%%", share * 100);
    table_text(table, time_label(measures[MEASURE_INCLUSIVE].sum).text);
    table_text(table, has_own ? time_label(measures[MEASURE_EXCLUSIVE].sum).text : "");
    table_spread(table, &measures[MEASURE_INCLUSIVE], time_label);
    table_text(table, (has_own && node->kind != NODE_OUTSIDE) || source == TREE_OF_SAMPLES
                          ? count_label(measures[MEASURE_CALLS].sum).text
                          : "");
    if (source == TREE_OF_STATES)
        table_text(table,
                   measures[MEASURE_BYTES].sum ? size_label(measures[MEASURE_BYTES].sum).text : "");
    if (node->depth > DEEPEST_INDENT)
        table_format(table, "%*s[%u] %s", 2 * DEEPEST_INDENT, "", node->depth, label);
    else
        table_format(table, "%*s%s", 2 * (int)node->depth, "", label);
}

static void print_tree(const struct request *request, const struct call_tree *tree,
                       enum tree_source source, const struct lacks *lacks) {
    bool of_samples = source == TREE_OF_SAMPLES;
    struct table table = {.alignments = of_samples ? "rrrrrrrl" : "rrrrrrrrl"};
    table_cells(&table, "share|inclusive|exclusive|least|mean|most");
    table_cells(&table, of_samples ? "samples|function" : "calls|bytes|state");
    uint64_t whole_ns = tree->whole_ns, hidden = 0;
    bool shows_all = request->given[OPTION_ALL];
    /* No node is larger than its parent, or comes before it, so what is shown is still a tree. */
    struct row_cut cut = {.most = shows_all ? 0 : MOST_SHOWN_NODES};
    for (size_t index = 0; index < tree->nodes.count; index++)
        row_cut_add(&cut, tree->nodes.items[index].measures[MEASURE_INCLUSIVE].sum);
    for (size_t index = 0; index < tree->nodes.count; index++) {
        const struct tree_node *node = &tree->nodes.items[index];
        uint64_t ns = node->measures[MEASURE_INCLUSIVE].sum;
        if (of_samples && !shows_all && ns < whole_ns / SHOWN_SHARE_DIVISOR)
            hidden++;
        else if (row_cut_shows(&cut, ns))
            add_node(&table,
                     node->kind == NODE_FUNCTION && !shows_all ? short_name(node->label).text
                                                               : node->label,
                     node, whole_ns, source);
    }
    putchar('\n');
    table_print(&table);
    puts(of_samples
             ? "CPU time, from samples. Least, mean and most: a rank's inclusive time."
             : "Share: of all threads' time. Least, mean and most: a rank's inclusive time.");
    if (!of_samples)
        print_outside_caveat(lacks);
    if (cut.hidden) {
        cut.hidden += hidden;
        row_cut_print(&cut, "path");
    } else if (hidden) {
        printf("Not shown: %s path%s under 0.5%%; --all lists every one.\n",
               count_label(hidden).text, plural(hidden));
    }
}

static void print_trees(const struct request *request, const struct call_tree trees[SOURCES],
                        const struct lacks *lacks) {
    print_stats_scope(request, trees[0].ranks, lacks);
    if (trees[TREE_OF_STATES].nodes.count <= 1 && trees[TREE_OF_SAMPLES].nodes.count <= 1)
        puts("No records.");
    for (int source = 0; source < SOURCES; source++)
        if (trees[source].nodes.count > 1)
            print_tree(request, &trees[source], source, lacks);
}

static void write_node(struct json *json, const mpelog_file *log, const struct tree_node *node) {
    static const char *const kinds[] = {"root", "group", "state", "function", "others", "outside"};
    json_begin_object(json, NULL);
    json_add_text(json, "kind", kinds[node->kind]);
    json_add_text(json, "label", node->label);
    if (node->kind == NODE_STATE) {
        const mpelog_name *name = mpelog_name_at(log, node->name);
        json_add_text(json, "name", name->text);
        json_add_text(json, "family", mpelog_family_word(name->family));
    }
    json_add_int_or_null(json, "parent", node->depth, node->parent);
    json_add_int(json, "depth", node->depth);
    write_sums(json, measure_keys, node->measures, MEASURE_COUNT);
    write_spreads(json, measure_keys, node->measures, MEASURE_COUNT);
    json_end(json);
}

static void write_trees(const struct request *request, const struct call_tree trees[SOURCES],
                        const struct lacks *lacks) {
    struct json *json = begin_stats_document(request, lacks);
    json_add_count(json, "ranks", trees[0].ranks);
    json_add_count(json, "thread_ns", trees[TREE_OF_STATES].whole_ns);
    for (int source = 0; source < SOURCES; source++) {
        json_begin_lines(json, source == TREE_OF_STATES ? "tree" : "samples");
        for (size_t index = 0; index < trees[source].nodes.count; index++)
            write_node(json, request->log, &trees[source].nodes.items[index]);
        json_end(json);
    }
    json_end(json);
}

uint32_t stats_of_paths(struct request *request, const struct breakdown_request *asked,
                        const struct lacks *lacks) {
    struct call_tree trees[SOURCES] = {{0}};
    struct tree_request wanted = {
        .filter = asked->filter, .criteria = asked->criteria, .symbols = asked->symbols};
    call_tree_read(request->log, &wanted, &trees[TREE_OF_STATES], &request->error);
    wanted.source = TREE_OF_SAMPLES;
    if (!request->error.failed && log_has_samples(request->log))
        call_tree_read(request->log, &wanted, &trees[TREE_OF_SAMPLES], &request->error);
    if (!request->error.failed) {
        (request->given[OPTION_JSON] ? write_trees : print_trees)(request, trees, lacks);
        if (trees[TREE_OF_STATES].has_others || trees[TREE_OF_SAMPLES].has_others)
            remark("the tree is full, and later paths are added up as (others); narrow the "
                   "question with --where, --ranks, --from or --until");
    }
    uint32_t met = 0;
    for (int source = 0; source < SOURCES; source++) {
        met |= trees[source].conditions_met;
        call_tree_free(&trees[source]);
    }
    return met;
}
