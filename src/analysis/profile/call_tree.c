#include "analysis/profile/call_tree.h"

#include "analysis/context/walk.h"
#include "analysis/lacks.h"
#include "analysis/profile/rank_sums.h"
#include "base/hash.h"
#include "model/rules.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROOT = 0, MOST_LABEL_BYTES = 32 << 20, MOST_REMEMBERED_STACKS = 1 << 20 };

/* It has the index of its row of sums, which is higher than its parent's. */
struct branch {
    enum node_kind kind;
    const char *label;
    uint32_t name, parent;
    bool is_wanted; /* a label on its path matches the filter */
};

/* The marks of a nested state: its level plus one when a path last led through it, and since which
 * turn it has had that level. */
enum { MARK_LEVEL, MARK_TURN };

/* Where a thread's first `levels` nested states led in one group, at some turn. */
struct known_path {
    uint32_t branch, levels;
    uint64_t turn; /* 0 if nothing is known */
};

struct grower {
    mpelog_file *log;
    const struct tree_request *request;
    const struct criteria *criteria;
    struct call_tree *tree;
    struct error *error;
    struct groups groups;
    struct rank_sums sums;
    ARRAY_OF(struct branch) branches;
    struct map group_branches, stack_branches; /* of an index plus one */
    ARRAY_OF(const struct source_place *) stack;
    uint64_t turn;
    const char *outside_label;
};

/* The root stands in for a branch that cannot be made. */
static uint32_t give_up(struct grower *grower) {
    fail_memory(grower->error);
    return ROOT;
}

static bool is_asked_for(const struct grower *grower, enum node_kind kind, uint32_t name,
                         const char *label) {
    const struct filter *filter = grower->request->filter;
    if (kind == NODE_OUTSIDE || kind == NODE_OTHERS)
        return kind == NODE_OUTSIDE && filter_takes_outside(filter);
    return filter_takes_label(
        filter, label, kind == NODE_STATE ? mpelog_name_at(grower->log, name)->family : NO_FAMILY);
}

static uint32_t child_of(struct grower *grower, uint32_t parent, enum node_kind kind, uint32_t name,
                         const char *label) {
    if (kind != NODE_ROOT && grower->branches.items[parent].kind == NODE_OTHERS)
        return parent;
    uint64_t key = hash_word((uint64_t)parent << 32 | name, kind);
    bool is_own_name = kind == NODE_STATE && label == mpelog_name_at(grower->log, name)->text;
    if (!is_own_name && kind != NODE_OUTSIDE)
        key = hash_span(key, span_of(label));
    uint32_t row = rank_sums_find_row(&grower->sums, key);
    if (row != NO_SUM)
        return row;
    struct call_tree *tree = grower->tree;
    if (kind != NODE_ROOT && kind != NODE_OTHERS && kind != NODE_OUTSIDE &&
        (grower->branches.count >= TREE_MOST_NODES || tree->labels.size >= MOST_LABEL_BYTES))
        return child_of(grower, parent, NODE_OTHERS, 0, "(others)");
    tree->has_others |= kind == NODE_OTHERS;
    const struct filter *filter = grower->request->filter;
    struct branch branch = {kind, text_set_keep(&tree->labels, label), name, parent,
                            filter->globs.count == 0};
    if (kind != NODE_ROOT)
        branch.is_wanted |=
            is_asked_for(grower, kind, name, label) || grower->branches.items[parent].is_wanted;
    if (!branch.label || !ARRAY_RESERVE(grower->branches, grower->branches.count + 1) ||
        (row = rank_sums_row(&grower->sums, key)) == NO_SUM)
        return give_up(grower);
    grower->branches.items[grower->branches.count++] = branch;
    return row;
}

static uint32_t child_with_value(struct grower *grower, uint32_t parent, enum node_kind kind,
                                 uint32_t name, const char *key, struct span value) {
    char *label;
    if ((value.data ? asprintf(&label, "%s=%.*s", key, (int)value.size, value.data)
                    : asprintf(&label, "(no %s)", key)) < 0)
        return give_up(grower);
    uint32_t child = child_of(grower, parent, kind, name, label);
    free(label);
    return child;
}

static uint32_t branch_of_group(struct grower *grower, uint32_t group) {
    if (grower->criteria->by_count == 0)
        return ROOT;
    if (group == GROUP_OTHERS)
        return child_of(grower, ROOT, NODE_OTHERS, 0, "(others)");
    uint32_t *known = map_insert(&grower->group_branches, group), branch = ROOT;
    if (!known)
        return give_up(grower);
    for (size_t index = 0; !*known && index < grower->criteria->by_count; index++)
        branch = child_with_value(grower, branch, NODE_GROUP, 0, grower->criteria->by[index].name,
                                  groups_value(&grower->groups, group, index));
    if (!*known)
        *known = branch + 1;
    return *known - 1;
}

/* A nested attribute goes by its text, or else by its name and number. */
static uint32_t child_for_state(struct grower *grower, uint32_t parent,
                                const struct active_state *state) {
    const char *name = mpelog_name_at(grower->log, state->name)->text;
    if (state->role != ROLE_NESTED_ATTRIBUTE)
        return child_of(grower, parent, NODE_STATE, state->name, name);
    const char *type = attributes_find(&grower->criteria->attributes, name)->type;
    if (strcmp(type, "string") == 0)
        return child_of(grower, parent, NODE_STATE, state->name, state->value);
    return child_with_value(grower, parent, NODE_STATE, state->name, name, span_of(state->value));
}

/* A state sinks a level when one around it ends, so if it has kept its level, all those have. */
static bool still_leads_there(const struct known_path *path, const struct state_list *nested) {
    if (path->levels > state_list_count(nested))
        return false;
    const struct active_state *last = state_list_at(nested, path->levels - 1);
    return last->marks[MARK_LEVEL] == path->levels && last->marks[MARK_TURN] <= path->turn;
}

/* The branch of all the thread's nested states. It starts from the path that the group had last. */
static uint32_t branch_of_nested(struct grower *grower, struct strand *strand, uint32_t group) {
    if (!strand->notes && (strand->notes = malloc(sizeof(struct map))))
        *(struct map *)strand->notes = MAP_OF(struct known_path);
    struct known_path *path = strand->notes ? map_insert(strand->notes, group) : NULL;
    if (!path)
        return give_up(grower);
    if (!path->turn)
        path->branch = branch_of_group(grower, group);
    for (; path->levels && !still_leads_there(path, &strand->nested); path->levels--)
        path->branch = grower->branches.items[path->branch].parent;
    path->turn = ++grower->turn;
    while (path->levels < state_list_count(&strand->nested) &&
           grower->branches.items[path->branch].kind != NODE_OTHERS) {
        struct active_state *state = state_list_at(&strand->nested, path->levels++);
        if (state->marks[MARK_LEVEL] != path->levels)
            state->marks[MARK_TURN] = path->turn;
        state->marks[MARK_LEVEL] = path->levels;
        path->branch = child_for_state(grower, path->branch, state);
    }
    return path->branch;
}

/* Folded polls may overlap other states, and are never their parent. */
static uint32_t branch_of_state(struct grower *grower, struct strand *strand,
                                const struct active_state *state, uint32_t group) {
    uint32_t branch = branch_of_nested(grower, strand, group);
    return state->is_nested ? branch : child_for_state(grower, branch, state);
}

static void end_strand(void *self, struct strand *strand) {
    (void)self;
    if (strand->notes)
        map_free(strand->notes);
    free(strand->notes);
}

static uint32_t branch_of_stack(struct grower *grower, uint32_t branch, uint64_t site) {
    if (grower->stack_branches.count == MOST_REMEMBERED_STACKS)
        map_free(&grower->stack_branches);
    uint32_t *known = map_insert(&grower->stack_branches, hash_word(branch, site));
    if (!known)
        return give_up(grower);
    if (*known)
        return *known - 1;
    grower->stack.count = 0;
    for (const struct source_place *place; (place = symbols_place(grower->request->symbols, site));
         site = place->site.caller)
        if (!ARRAY_PUSH(grower->stack, place))
            return give_up(grower);
    if (grower->stack.count == 0)
        branch = child_of(grower, branch, NODE_FUNCTION, 0, "(unknown)");
    for (size_t level = grower->stack.count; level-- > 0;) {
        const struct source_place *place = grower->stack.items[level];
        for (const struct source_frame *frame = place->frames + place->frame_count;
             frame-- > place->frames;)
            branch = child_of(grower, branch, NODE_FUNCTION, 0,
                              *frame->function ? frame->function : frame->label);
    }
    *known = branch + 1;
    return branch;
}

static struct sum_cell *cell_at(struct grower *grower, uint32_t branch, int32_t rank) {
    uint32_t cell = rank_sums_cell(&grower->sums, branch, rank);
    return cell == NO_SUM ? NULL : &grower->sums.cells.items[cell];
}

static void credit(struct grower *grower, uint32_t branch, int32_t rank, uint64_t calls, int64_t ns,
                   int64_t bytes) {
    struct sum_cell *cell =
        grower->branches.items[branch].is_wanted ? cell_at(grower, branch, rank) : NULL;
    if (!cell)
        return;
    cell->amounts[MEASURE_CALLS] += calls;
    cell->amounts[MEASURE_INCLUSIVE] += (uint64_t)ns;
    cell->amounts[MEASURE_EXCLUSIVE] += (uint64_t)ns;
    cell->amounts[MEASURE_BYTES] += (uint64_t)bytes;
}

static void take_stretch(void *self, struct strand *strand, const struct time_stretch *stretch) {
    struct grower *grower = self;
    for (size_t index = 0; index < state_list_count(&strand->singles); index++) {
        const struct active_state *polls = state_list_at(&strand->singles, index);
        if (polls->exclusive_ns && polls->group != NO_GROUP)
            credit(grower, branch_of_state(grower, strand, polls, polls->group), strand->rank, 0,
                   polls->exclusive_ns, 0);
    }
    if (!stretch->own_ns || stretch->group == NO_GROUP)
        return;
    uint32_t branch = branch_of_nested(grower, strand, stretch->group);
    if (!stretch->owner)
        branch = child_of(grower, branch, NODE_OUTSIDE, 0, grower->outside_label);
    credit(grower, branch, strand->rank, 0, stretch->own_ns, 0);
}

static void take_state(void *self, struct strand *strand, const mpelog_record *record,
                       struct active_state *state, uint32_t group) {
    if (state && group != NO_GROUP && state->role != ROLE_ATTRIBUTE)
        credit(self, branch_of_state(self, strand, state, group), strand->rank, record->calls, 0,
               record->bytes);
}

static void take_sample(void *self, struct strand *strand, const mpelog_record *record,
                        struct active_state *state, uint32_t group) {
    (void)state;
    if (is_sample(record) && group != NO_GROUP)
        credit(self, branch_of_stack(self, branch_of_group(self, group), record->site),
               strand->rank, 1, record->value, 0);
}

static int compare_cells(const void *left, const void *right, void *sums) {
    const struct sum_cell *cells = ((const struct rank_sums *)sums)->cells.items;
    return THREE_WAY(cells[*(const uint32_t *)right].row, cells[*(const uint32_t *)left].row);
}

/* Adds each cell to its parent's, children first. */
static void end_ranks(void *self) {
    struct grower *grower = self;
    struct rank_sums *sums = &grower->sums;
    ARRAY_OF(uint32_t) order = {0};
    for (uint32_t index = 0; index < sums->cells.count && !grower->error->failed; index++) {
        struct sum_cell cell = sums->cells.items[index];
        uint32_t parent = rank_sums_cell(sums, grower->branches.items[cell.row].parent, cell.rank);
        sums->cells.items[index].stamp = parent;
        if (cell.row != ROOT && !ARRAY_PUSH(order, index))
            fail_memory(grower->error);
    }
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_cells, sums);
    for (size_t index = 0; index < order.count && !grower->error->failed; index++) {
        const struct sum_cell *cell = &sums->cells.items[order.items[index]];
        struct sum_cell *parent = &sums->cells.items[cell->stamp];
        parent->amounts[MEASURE_INCLUSIVE] += cell->amounts[MEASURE_INCLUSIVE];
        if (grower->request->source == TREE_OF_SAMPLES)
            parent->amounts[MEASURE_CALLS] += cell->amounts[MEASURE_CALLS];
    }
    free(order.items);
    rank_sums_end_ranks(sums);
}

static int compare_branches(const void *left_item, const void *right_item, void *self) {
    const struct grower *grower = self;
    uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
    const struct branch *branches = grower->branches.items;
    const struct sum_row *rows = grower->sums.rows.items;
    int order = THREE_WAY(branches[left].parent, branches[right].parent);
    if (order == 0)
        order = THREE_WAY(rows[right].measures[MEASURE_INCLUSIVE].sum,
                          rows[left].measures[MEASURE_INCLUSIVE].sum);
    if (order == 0)
        order = strcmp(branches[left].label, branches[right].label);
    return order ? order : THREE_WAY(left, right);
}

struct slot {
    uint32_t size, node, next_child; /* of a subtree; where it and its next child go */
};

static void place_node(struct grower *grower, struct slot *slots, uint32_t index) {
    const struct branch *branch = &grower->branches.items[index];
    struct tree_node *nodes = grower->tree->nodes.items;
    struct slot *slot = &slots[index], *parent = &slots[branch->parent];
    struct tree_node node = {branch->kind, branch->label, branch->name, parent->node, 0, {{0}}};
    if (index != ROOT) {
        node.depth = nodes[parent->node].depth + 1;
        slot->node = parent->next_child;
        parent->next_child += slot->size;
    }
    slot->next_child = slot->node + 1;
    memcpy(node.measures, grower->sums.rows.items[index].measures, sizeof node.measures);
    nodes[slot->node] = node;
}

/* Sorted by parent, each branch comes after that parent. */
static bool lay_out(struct grower *grower) {
    size_t count = 0;
    struct slot *slots = calloc(grower->branches.count, sizeof *slots);
    uint32_t *order = calloc(grower->branches.count, sizeof *order);
    bool has_memory = slots && order;
    for (uint32_t index = (uint32_t)grower->branches.count - 1; has_memory && index > 0; index--) {
        if (grower->sums.rows.items[index].is_used) {
            slots[grower->branches.items[index].parent].size += ++slots[index].size;
            order[count++] = index;
        }
    }
    has_memory = has_memory && ARRAY_RESERVE(grower->tree->nodes, count + 1);
    if (has_memory) {
        qsort_r(order, count, sizeof *order, compare_branches, grower);
        grower->tree->nodes.count = count + 1;
        place_node(grower, slots, ROOT);
        for (size_t index = 0; index < count; index++)
            place_node(grower, slots, order[index]);
    }
    free(slots);
    free(order);
    return has_memory || fail_memory(grower->error);
}

static void grow(struct grower *grower) {
    const struct tree_request *request = grower->request;
    bool of_samples = request->source == TREE_OF_SAMPLES;
    struct filter filter = *request->filter;
    filter.kinds = (of_samples ? 1U << MPELOG_EVENT : 0) |
                   (!of_samples || has_criteria(grower->criteria) ? 1U << MPELOG_STATE : 0);
    struct context_walk walk = {.log = grower->log,
                                .filter = &filter,
                                .classifier = {.criteria = grower->criteria,
                                               .symbols = request->symbols,
                                               .groups = &grower->groups,
                                               .error = grower->error},
                                .visitor = {.record = of_samples ? take_sample : take_state,
                                            .stretch = of_samples ? NULL : take_stretch,
                                            .end_strand = end_strand,
                                            .end_ranks = end_ranks,
                                            .self = grower},
                                .nested_is_work = !of_samples,
                                .most_records = request->most_records,
                                .stop = request->stop};
    child_of(grower, ROOT, NODE_ROOT, 0, "all");
    if (grower->error->failed || !context_walk(&walk))
        return;
    grower->tree->conditions_met = walk.classifier.ever_met;
    grower->tree->is_too_large = walk.is_too_large;
    rank_sums_finish(&grower->sums);
    grower->tree->whole_ns =
        of_samples ? grower->sums.rows.items[ROOT].measures[MEASURE_INCLUSIVE].sum : walk.thread_ns;
    if (!walk.is_too_large)
        lay_out(grower);
}

bool call_tree_read(mpelog_file *log, const struct tree_request *request, struct call_tree *tree,
                    struct error *error) {
    struct criteria everything = {0};
    struct map logged = logged_ranks(log, request->filter, error);
    *tree = (struct call_tree){.ranks = (uint32_t)logged.count};
    struct grower grower = {.log = log,
                            .request = request,
                            .criteria = request->criteria ? request->criteria : &everything,
                            .tree = tree,
                            .error = error,
                            .sums = rank_sums_new(&logged, error),
                            .group_branches = MAP_OF(uint32_t),
                            .stack_branches = MAP_OF(uint32_t)};
    struct lacks lacks;
    lacks_read(log, request->filter, &lacks, error);
    grower.outside_label = outside_label(lacks_mpi_time(&lacks));
    lacks_free(&lacks);
    if (request->criteria || criteria_start(&everything, log, error))
        grow(&grower);
    groups_free(&grower.groups);
    rank_sums_free(&grower.sums);
    free(grower.branches.items);
    map_free(&grower.group_branches);
    map_free(&grower.stack_branches);
    free((void *)grower.stack.items);
    map_free(&logged);
    criteria_free(&everything);
    return !error->failed;
}

void call_tree_free(struct call_tree *tree) {
    free(tree->nodes.items);
    text_set_free(&tree->labels);
    *tree = (struct call_tree){0};
}

bool log_has_samples(const mpelog_file *log) {
    for (uint32_t id = 0; id < mpelog_name_count(log); id++)
        if (mpelog_name_at(log, id) && mpelog_name_at(log, id)->family == MPELOG_FAMILY_SAMPLE)
            return true;
    return false;
}
