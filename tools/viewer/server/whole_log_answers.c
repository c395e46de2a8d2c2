/* The answers that need every record, or the program's files. */
#include "analysis/waits/report_json.h"
#include "answers.h"

enum { BYTES_AN_ITEM = 100, FEWEST_ITEMS = 5, MOST_ROWS = 100, MOST_FRAMES = 8 };

static bool note_progress(void *context, double done) {
    *(volatile double *)context = done;
    return true;
}

struct wait_report *read_analysis(struct viewer *viewer, volatile double *done) {
    struct wait_request request = {.scratch_directory = viewer->scratch_directory,
                                   .keeps_going = note_progress,
                                   .context = (void *)done};
    return analyze_waits(viewer->log, &request, viewer->error);
}

bool answer_analysis(struct viewer *viewer, const struct wait_report *analysis, size_t room) {
    size_t items = room / BYTES_AN_ITEM + FEWEST_ITEMS;
    wait_report_write_summary(&viewer->json, analysis, items < MOST_ROWS ? items : MOST_ROWS,
                              items);
    return viewer_is_ok(viewer);
}

bool read_trees(struct viewer *viewer, struct trees *trees) {
    struct filter shown = filter_without_default();
    struct tree_request request = {TREE_OF_STATES, &shown, .symbols = viewer->symbols};
    *trees = (struct trees){0};
    if (!call_tree_read(viewer->log, &request, &trees->states, viewer->error))
        return false;
    request.source = TREE_OF_SAMPLES;
    return !log_has_samples(viewer->log) ||
           call_tree_read(viewer->log, &request, &trees->samples, viewer->error);
}

void trees_free(struct trees *trees) {
    call_tree_free(&trees->states);
    call_tree_free(&trees->samples);
}

static uint64_t time_of(const struct tree_node *node) {
    return node->measures[MEASURE_INCLUSIVE].sum;
}

static size_t count_from(const struct call_tree *tree, uint64_t least_ns) {
    size_t count = 0;
    for (size_t at = 1; at < tree->nodes.count; at++)
        count += time_of(&tree->nodes.items[at]) >= least_ns;
    return count;
}

/* No child is longer than its parent, so what is left of a tree by a least time is a tree. */
static void put_tree(struct json *json, const char *key, const struct call_tree *tree,
                     size_t most_nodes) {
    uint64_t least_ns = 0;
    while (count_from(tree, least_ns) > most_nodes && least_ns <= UINT64_MAX / 2)
        least_ns = least_ns * 2 + 1;
    json_begin_object(json, key);
    json_add_count(json, "left_out", count_from(tree, 0) - count_from(tree, least_ns));
    json_begin_array(json, "nodes");
    for (size_t at = 1; at < tree->nodes.count; at++) {
        const struct tree_node *node = &tree->nodes.items[at];
        if (time_of(node) < least_ns)
            continue;
        json_begin_object(json, NULL);
        json_add_count(json, "depth", node->depth - 1);
        json_add_text(json, "label", node->label);
        json_add_int(json, "name", node->kind == NODE_STATE ? (int64_t)node->name : -1);
        json_add_count(json, "ns", time_of(node));
        json_add_count(json, "calls", node->measures[MEASURE_CALLS].sum);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

bool answer_trees(struct viewer *viewer, const struct trees *trees, size_t room) {
    json_begin_object(&viewer->json, NULL);
    put_tree(&viewer->json, "states", &trees->states, room / 2 / BYTES_AN_ITEM);
    put_tree(&viewer->json, "samples", &trees->samples, room / 2 / BYTES_AN_ITEM);
    json_end(&viewer->json);
    return viewer_is_ok(viewer);
}

bool answer_site(struct viewer *viewer, uint64_t site) {
    struct json *json = &viewer->json;
    size_t frames = 0;
    bool lacks_names = false;
    json_begin_object(json, NULL);
    json_begin_array(json, "frames");
    for (const struct source_place *place;
         frames < MOST_FRAMES && (place = symbols_place(viewer->symbols, site));
         site = place->site.caller) {
        for (size_t at = 0; at < place->frame_count && frames < MOST_FRAMES; at++, frames++)
            json_add_text(json, NULL, place->frames[at].label);
        lacks_names |= !*place->frames[0].function;
    }
    const char *note = lacks_names ? symbols_note(viewer->symbols, 0) : NULL;
    json_end(json);
    json_add_text(json, "note", note ? note : "");
    json_end(json);
    return viewer_is_ok(viewer);
}
