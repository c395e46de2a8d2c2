/* Time by path: of nested states, or of the functions on sampled stacks. */
#pragma once

#include "analysis/context/criteria.h"
#include "analysis/profile/functions.h"
#include "analysis/symbols/symbols.h"
#include "base/text_set.h"

#include <signal.h>

enum { TREE_MOST_NODES = 200000 };

/* States measure time on the clock and samples CPU time, so one tree does not hold both. */
enum tree_source { TREE_OF_STATES, TREE_OF_SAMPLES };

enum node_kind {
    NODE_ROOT,
    NODE_GROUP, /* a value of an attribute that the criteria group by */
    NODE_STATE,
    NODE_FUNCTION,
    NODE_OTHERS, /* the children that came after the tree was full */
    NODE_OUTSIDE /* a thread's time in no state */
};

struct tree_node {
    enum node_kind kind;
    const char *label;      /* the user's bytes; "all" for the root */
    uint32_t name;          /* of a NODE_STATE, for mpelog_name_at */
    uint32_t parent, depth; /* an index into the nodes; both are 0 for the root */
    /* Inclusive time is the node's exclusive time and its children's inclusive time. In a tree of
     * samples, MEASURE_CALLS counts the samples that have the node on their stack. */
    struct spread measures[MEASURE_COUNT];
};

struct call_tree {
    uint32_t ranks;                   /* the selected ones that have a log */
    ARRAY_OF(struct tree_node) nodes; /* the root, then depth first, the largest child first */
    uint64_t whole_ns;       /* the base of shares: the threads' time, or the root's CPU time */
    bool has_others;         /* a limit was reached */
    bool is_too_large;       /* most_records was passed, and there are no nodes */
    uint32_t conditions_met; /* a bit for each condition that any value met */
    struct text_set labels;
};

struct tree_request {
    enum tree_source source;
    const struct filter *filter;     /* its names keep the paths on which a label matches */
    const struct criteria *criteria; /* --by and --where; may be NULL */
    struct symbols *symbols;
    uint64_t most_records;             /* to read, or 0 for any number */
    const volatile sig_atomic_t *stop; /* may be NULL; once it is not 0, the tree is too large */
};

/* Reads every record of the filter's window and ranks. Free the tree after a failure too. */
bool call_tree_read(mpelog_file *log, const struct tree_request *request, struct call_tree *tree,
                    struct error *error);
void call_tree_free(struct call_tree *tree);
