/* Reads a window once. It keeps the records while they are few, and bins them in case they are not.
 */
#include "analysis/scene/parts.h"
#include "model/rules.h"
#include "model/sweep.h"

#include <stdlib.h>

enum {
    RECORDS_IN_A_PIXEL = 2,
    LEAST_RECORDS = 1000,
    MOST_USUAL_RECORDS = 20000,
    MOST_TEXT_SIZE = 16 << 20,
    NEIGHBOUR_RANKS = 64,
    RECENT_LANES = 256
};

struct lane {
    uint64_t timeline;
    int32_t row;
    struct sweep sweep;
};

struct reading {
    struct scene_source *source;
    const struct scene_request *request;
    struct scene *scene;
    struct error *error;
    struct layout layout; /* for records */
    size_t most_records;
    struct canvas canvas;
    ARRAY_OF(struct lane) lanes;
    struct map lane_numbers; /* plus one, by timeline_key */
    uint32_t recent_lanes[RECENT_LANES];
    struct lane *lane; /* that is being swept */
};

static bool enter_lane(struct reading *reading, const mpelog_record *record) {
    uint64_t timeline = timeline_key(record->rank, record->thread);
    uint32_t *recent =
        &reading->recent_lanes[((uint32_t)record->rank + record->thread * 67) % RECENT_LANES];
    if (*recent >= reading->lanes.count || reading->lanes.items[*recent].timeline != timeline) {
        uint32_t *number = map_insert(&reading->lane_numbers, timeline);
        if (number && !*number &&
            ARRAY_PUSH(reading->lanes,
                       (struct lane){.timeline = timeline,
                                     .row = layout_row_of(reading->canvas.layout, record->rank,
                                                          record->thread)}))
            *number = (uint32_t)reading->lanes.count;
        if (!number || !*number)
            return fail_memory(reading->error);
        *recent = *number - 1;
    }
    reading->lane = &reading->lanes.items[*recent];
    return reading->lane->row != SCENE_NO_ROW;
}

static void give(void *context, uint32_t name, int64_t from_ns, int64_t until_ns, int64_t ns) {
    struct reading *reading = context;
    canvas_spread(&reading->canvas, reading->lane->row, name, from_ns, until_ns, ns);
}

/* An instant at the window's end belongs to the next window, if the run has one. */
static bool has_share(const struct reading *reading, const mpelog_record *record) {
    const mpelog_file *log = reading->source->log;
    if (record->kind == MPELOG_STATE)
        return log->names.items[record->name].family != MPELOG_FAMILY_ATTRIBUTE;
    return record->kind != MPELOG_MESSAGE &&
           (record->start_ns < reading->canvas.until_ns || record->start_ns == log->run.end_ns);
}

static void bin_record(struct reading *reading, const mpelog_record *record) {
    struct canvas *canvas = &reading->canvas;
    if (!has_share(reading, record) || !enter_lane(reading, record))
        return;
    if (record->kind != MPELOG_STATE) {
        struct amounts more = amounts_of_instant(record);
        amounts_add(canvas_amounts(canvas, reading->lane->row, record->start_ns, record->name),
                    &more);
    } else if (sweep_add(&reading->lane->sweep, record->name, record, canvas->from_ns,
                         canvas->until_ns, (struct exclusive_sink){give, reading}) < 0) {
        fail_sweep(reading->error, &reading->lane->sweep, record);
    }
}

static bool is_hidden(const struct reading *reading, const mpelog_record *record) {
    return reading->request->hidden && reading->request->hidden[record->name];
}

/* False once there are too many. Until attach_texts, a record's texts are not its own. */
static bool keep_record(struct reading *reading, const mpelog_record *record) {
    struct scene *scene = reading->scene;
    struct scene_record kept = {*record, SCENE_NO_ROW, SCENE_NO_ROW};
    if (!is_unmatched_receive(record))
        kept.row = layout_row_of(&reading->layout, record->rank, record->thread);
    if (record->kind == MPELOG_MESSAGE &&
        (!(record->flags & MPELOG_UNMATCHED) || is_unmatched_receive(record)))
        kept.peer_row = layout_row_of(&reading->layout, record->peer, record->peer_thread);
    if (is_hidden(reading, record) || (kept.row == SCENE_NO_ROW && kept.peer_row == SCENE_NO_ROW))
        return true;
    if (scene->records.count >= reading->most_records || scene->texts.size > MOST_TEXT_SIZE)
        return false;
    bytes_append(&scene->texts, record->text, strlen(record->text) + 1);
    bytes_append(&scene->texts, record->end_text, strlen(record->end_text) + 1);
    return (!scene->texts.failed && ARRAY_PUSH(scene->records, kept)) ||
           fail_memory(reading->error);
}

static void attach_texts(struct scene *scene) {
    const char *text = (const char *)scene->texts.data;
    for (size_t index = 0; index < scene->records.count; index++) {
        mpelog_record *record = &scene->records.items[index].record;
        record->text = text;
        record->end_text = text + strlen(text) + 1;
        text = record->end_text + strlen(record->end_text) + 1;
    }
}

static bool take_record(void *context, const mpelog_record *record) {
    struct reading *reading = context;
    struct scene *scene = reading->scene;
    scene->cost++;
    if (is_sample(record))
        return true;
    scene->has_records = scene->has_records && keep_record(reading, record);
    bin_record(reading, record);
    return !reading->error->failed;
}

static bool take_incoming(void *context, const mpelog_record *message) {
    struct reading *reading = context;
    reading->scene->cost++;
    if (filter_meets_ranks(&reading->layout.ranks, message->rank, message->rank) ||
        keep_record(reading, message))
        return true;
    reading->scene->lacks_incoming = true;
    return false;
}

/* A message is filed under its sender. If all senders are too many, the nearest are read. */
static void read_incoming(struct reading *reading, const struct filter *shown) {
    struct scene_source *source = reading->source;
    struct scene *scene = reading->scene;
    struct filter senders = {
        .from_ns = shown->from_ns, .until_ns = shown->until_ns, .kinds = 1 << MPELOG_MESSAGE};
    struct rank_range near = {shown->ranks.items[0].first - NEIGHBOUR_RANKS,
                              shown->ranks.items[shown->ranks.count - 1].last + NEIGHBOUR_RANKS};
    uint64_t budget = source->record_budget / 2;
    while (slog_records_load(source->log, &senders, budget).read > budget) {
        if (scene->lacks_incoming)
            return;
        scene->lacks_incoming = true;
        senders.ranks.items = &near;
        senders.ranks.count = 1;
    }
    scene_source_read(source, &senders, take_incoming, reading, reading->error);
}

/* The texts lie in the order of reading, which settles ties. */
static int compare_records(const void *left_item, const void *right_item) {
    const mpelog_record *left = left_item, *right = right_item;
    int order = record_compare(left, right);
    return order ? order : THREE_WAY(left->text, right->text);
}

static bool finish_records(struct reading *reading, const struct filter *filter) {
    struct scene *scene = reading->scene;
    if (filter->ranks.count)
        read_incoming(reading, filter);
    attach_texts(scene);
    if (scene->records.count)
        qsort(scene->records.items, scene->records.count, sizeof *scene->records.items,
              compare_records);
    track_points points = {0};
    bool good = scene_take_rows(scene, &reading->layout);
    for (size_t index = 0; good && index < scene->records.count; index++) {
        const mpelog_record *record = &scene->records.items[index].record;
        int32_t row = scene->records.items[index].row;
        struct scene_point point = {record->start_ns, record->start_ns, record->value,
                                    record->value, 1};
        if (record->kind == MPELOG_STATE && record->depth >= scene->rows.items[row].depths)
            scene->rows.items[row].depths = record->depth + 1;
        else if (record->kind == MPELOG_COUNTER)
            good = ARRAY_PUSH(points, (struct track_point){record->name, (uint32_t)row, point});
    }
    good = good && scene_add_tracks(scene, &points);
    free(points.items);
    return good || fail_memory(reading->error);
}

static bool finish_bins(struct reading *reading) {
    reading->scene->records.count = reading->scene->texts.size = 0;
    for (size_t index = 0; index < reading->lanes.count; index++) {
        reading->lane = &reading->lanes.items[index];
        sweep_advance(&reading->lane->sweep, INT64_MAX, (struct exclusive_sink){give, reading});
    }
    return canvas_finish(&reading->canvas, reading->scene);
}

/* Records of several timelines would hide each other in one row. */
static size_t usual_records(const struct layout *layout, uint32_t width) {
    int64_t room = (int64_t)layout->rows.count * width * RECORDS_IN_A_PIXEL;
    return layout->is_by_timeline
               ? (size_t)time_min(time_max(room, LEAST_RECORDS), MOST_USUAL_RECORDS)
               : 0;
}

bool scene_from_records(struct scene_source *source, const struct scene_request *request,
                        const struct layout *layout, const struct filter *filter,
                        struct scene *scene, struct error *error) {
    int64_t length = request->until_ns - request->from_ns;
    struct reading reading = {
        .source = source,
        .request = request,
        .scene = scene,
        .error = error,
        .lane_numbers = MAP_OF(uint32_t),
        .canvas = {.layout = layout,
                   .hidden = request->hidden,
                   .origin_ns = request->from_ns,
                   .bin_ns = (length - 1) / canvas_width(layout, request->width, true) + 1,
                   .from_ns = request->from_ns,
                   .until_ns = request->until_ns,
                   .error = error}};
    bool good =
        (layout_make(&reading.layout, source, request, request->rows, 1) || fail_memory(error)) &&
        canvas_start(&reading.canvas);
    if (good) {
        reading.most_records = request->most_records
                                   ? request->most_records
                                   : usual_records(&reading.layout, request->width);
        scene->has_records = reading.most_records > 0;
        scene_source_read(source, filter, take_record, &reading, error);
        good = !error->failed &&
               (scene->has_records ? finish_records(&reading, filter) : finish_bins(&reading));
    }
    for (size_t index = 0; index < reading.lanes.count; index++)
        sweep_free(&reading.lanes.items[index].sweep);
    free(reading.lanes.items);
    map_free(&reading.lane_numbers);
    canvas_free(&reading.canvas);
    layout_free(&reading.layout);
    return good;
}
