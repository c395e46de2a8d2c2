#include "answers.h"

#include "analysis/lacks.h"
#include "analysis/profile/traffic.h"
#include "analysis/scene/palette.h"
#include "analysis/thread_lifetimes.h"
#include "model/record.h"

#include <stdlib.h>

bool viewer_open(struct viewer *viewer, mpelog_file *log, const char *path, struct bytes *out,
                 struct error *error) {
    *viewer = (struct viewer){log,
                              path,
                              scene_source_open(log, error),
                              symbols_open(log, error),
                              {.log = log, .out = out},
                              error};
    if (!viewer->symbols)
        fail_memory(error);
    return viewer_is_well(viewer);
}

void viewer_close(struct viewer *viewer) {
    scene_source_close(viewer->scene_source);
    symbols_close(viewer->symbols);
    json_text_free(&viewer->json);
}

bool viewer_is_well(struct viewer *viewer) {
    if (mpelog_error(viewer->log))
        fail(viewer->error, "%s", mpelog_error(viewer->log));
    if (viewer->json.out->failed)
        fail_memory(viewer->error);
    return !viewer->error->failed;
}

struct scene_request whole_run(const struct viewer *viewer) {
    const mpelog_run *run = mpelog_run_of(viewer->log);
    return (struct scene_request){.from_ns = run->start_ns,
                                  .until_ns = time_max(run->end_ns, run->start_ns + 1),
                                  .last_rank = run->ranks - 1};
}

/* A name has a row for each kind of record that uses it. The largest come first. */
static void put_names(struct viewer *viewer, size_t limit) {
    struct json_text *json = &viewer->json;
    struct filter everything = filter_everything();
    struct profile profile;
    profile_read(viewer->log, &everything, &profile, viewer->error);
    json_put(json, ",\"names\":[");
    for (size_t at = 0; at < profile.rows.count && json->out->size < limit; at++) {
        const mpelog_name *name = mpelog_name_at(viewer->log, profile.rows.items[at].name);
        struct shades shades = palette_of_name(name);
        reply_comma(json);
        reply_number(json, "{\"id\":", name->id);
        reply_number(json, ",\"kind\":", profile.rows.items[at].kind);
        reply_text(json, ",\"text\":", name->text);
        reply_text(json, ",\"family\":", mpelog_family_word(name->family));
        reply_number(json, ",\"light\":", shades.light);
        reply_number(json, ",\"dark\":", shades.dark);
        json_put(json, "}");
    }
    json_put(json, "]");
    free(profile.rows.items);
}

static void put_property(struct json_text *json, const void *row) {
    const mpelog_property *property = row;
    reply_text(json, "{\"key\":", property->key);
    reply_text(json, ",\"value\":", property->value);
}

static void put_warning(struct json_text *json, const void *row) {
    const mpelog_warning *warning = row;
    reply_text(json, "{\"text\":", warning->text);
    json_put_count(json, ",\"count\":", warning->count);
}

static void put_comm(struct json_text *json, const void *row) {
    const mpelog_comm *comm = row;
    reply_number(json, "{\"id\":", comm->id);
    reply_text(json, ",\"name\":", comm->name);
}

static void put_table(struct viewer *viewer, const char *syntax, enum mpelog_table table,
                      void (*put_row)(struct json_text *json, const void *row), size_t room) {
    struct json_text *json = &viewer->json;
    size_t limit = json->out->size + room;
    mpelog_rows *rows = mpelog_rows_open(viewer->log, table);
    json_put(json, syntax);
    json_put(json, "[");
    for (const void *row; json->out->size < limit && (row = mpelog_rows_next(rows));) {
        reply_comma(json);
        put_row(json, row);
        json_put(json, "}");
    }
    json_put(json, "]");
    mpelog_rows_close(rows);
}

static void put_flag(struct json_text *json, const char *syntax, bool flag) {
    json_put(json, syntax);
    json_put(json, flag ? "true" : "false");
}

static void put_lacks(struct viewer *viewer) {
    struct json_text *json = &viewer->json;
    struct lacks lacks;
    lacks_read(viewer->log, NULL, &lacks, viewer->error);
    json_put(json, ",\"lacks\":[");
    for (int kind = 0; kind < LACK_KINDS; kind++)
        if (lacks_has(&lacks, kind)) {
            reply_comma(json);
            reply_text(json, "", lacks.items[kind].sentence);
        }
    reply_text(json, "],\"outside_label\":", outside_label(lacks_mpi_time(&lacks)));
    put_flag(json, ",\"lacks_messages\":", may_lack_traffic(&lacks));
    put_flag(json, ",\"lacks_collectives\":", lacks_family(&lacks, MPELOG_FAMILY_COLLECTIVE));
    lacks_free(&lacks);
}

/* A part of them would make every share wrong, so they are all there or left out. */
static void put_lives(struct viewer *viewer, size_t room) {
    struct json_text *json = &viewer->json;
    struct filter everything = filter_everything();
    thread_lifetimes lives = thread_lifetimes_read(viewer->log, &everything, viewer->error);
    size_t start = json->out->size;
    json_put(json, ",\"lives\":[");
    for (size_t at = 0; at < lives.count && json->out->size - start <= room; at++) {
        reply_comma(json);
        reply_number(json, "[", lives.items[at].rank);
        reply_number(json, ",", lives.items[at].start_ns);
        reply_number(json, ",", lives.items[at].end_ns);
        json_put(json, "]");
    }
    json_put(json, "]");
    if (json->out->size - start > room)
        json->out->size = start;
    json_put_count(json, ",\"thread_ns\":", thread_lifetimes_ns(&lives));
    free(lives.items);
}

bool answer_run(struct viewer *viewer, size_t room) {
    struct json_text *json = &viewer->json;
    const mpelog_run *run = mpelog_run_of(viewer->log);
    const char *slash = strrchr(viewer->path, '/');
    size_t limit = json->out->size + room;
    reply_text(json, "{\"file\":", slash ? slash + 1 : viewer->path);
    reply_number(json, ",\"ranks\":", run->ranks);
    reply_number(json, ",\"start_ns\":", run->start_ns);
    reply_number(json, ",\"end_ns\":", run->end_ns);
    json_put_count(json, ",\"threads\":", run->threads);
    json_put_count(json, ",\"records\":", run->records);
    json_put_count(json, ",\"messages\":", run->messages);
    json_put_count(json, ",\"counters\":", run->counters);
    put_table(viewer, ",\"properties\":", MPELOG_TABLE_PROPERTY, put_property, room / 8);
    put_table(viewer, ",\"warnings\":", MPELOG_TABLE_WARNING, put_warning, room / 8);
    put_table(viewer, ",\"comms\":", MPELOG_TABLE_COMM, put_comm, room / 64);
    put_lacks(viewer);
    put_lives(viewer, room / 3);
    put_names(viewer, limit);
    json_put(json, "}");
    return viewer_is_well(viewer);
}

static void put_profile_row(struct json_text *json, const struct profile_row *row) {
    const struct spread *measures = row->measures;
    reply_number(json, "{\"name\":", row->name);
    reply_number(json, ",\"kind\":", row->kind);
    json_put_count(json, ",\"calls\":", measures[MEASURE_CALLS].sum);
    json_put_count(json, ",\"inclusive_ns\":", measures[MEASURE_INCLUSIVE].sum);
    json_put_count(json, ",\"exclusive_ns\":", measures[MEASURE_EXCLUSIVE].sum);
    json_put_count(json, ",\"least_ns\":", measures[MEASURE_EXCLUSIVE].least);
    json_put_count(json, ",\"most_ns\":", measures[MEASURE_EXCLUSIVE].most);
    json_put_count(json, ",\"bytes\":", measures[MEASURE_BYTES].sum);
    json_put(json, "}");
}

bool answer_range(struct viewer *viewer, const struct scene_request *range, size_t room) {
    struct json_text *json = &viewer->json;
    struct range_profile result = {0};
    size_t limit = json->out->size + room, at = 0;
    range_profile_read(viewer->scene_source, range, &result, viewer->error);
    reply_number(json, "{\"from_ns\":", result.from_ns);
    reply_number(json, ",\"until_ns\":", result.until_ns);
    reply_number(json, ",\"first_rank\":", result.first_rank);
    reply_number(json, ",\"last_rank\":", result.last_rank);
    reply_number(json, ",\"ranks\":", result.profile.ranks);
    put_flag(json, ",\"is_rounded\":", result.is_rounded);
    json_put_count(json, ",\"thread_ns\":", result.profile.thread_ns);
    json_put(json, ",\"outside\":");
    put_profile_row(json, &result.profile.outside);
    json_put(json, ",\"rows\":[");
    for (; at < result.profile.rows.count && json->out->size < limit; at++) {
        reply_comma(json);
        put_profile_row(json, &result.profile.rows.items[at]);
    }
    json_put_count(json, "],\"rows_left_out\":", result.profile.rows.count - at);
    json_put(json, "}");
    free(result.profile.rows.items);
    return viewer_is_well(viewer);
}

static void put_place(struct json_text *json, const char *syntax, struct search_place place) {
    json_put(json, syntax);
    reply_number(json, "{\"start_ns\":", place.start_ns);
    json_put_count(json, ",\"passed\":", place.passed);
    json_put(json, "}");
}

bool answer_search(struct viewer *viewer, const struct search_request *request) {
    struct json_text *json = &viewer->json;
    struct search_result result;
    if (!search_step(viewer->scene_source, request, &result, viewer->error))
        return false;
    put_place(json, "{\"before\":", result.before);
    put_place(json, ",\"after\":", result.after);
    if (result.outcome == SEARCH_FOUND)
        reply_record(json, ",\"record\":", &result.record);
    json_put(json, result.outcome == SEARCH_AT_END ? ",\"at_end\":true}" : ",\"at_end\":false}");
    return viewer_is_well(viewer);
}

/* Of messages, and then of one-sided calls. */
struct matrix_cell {
    uint64_t counts[2], bytes[2];
};

struct matrix {
    const struct matrix_request *request;
    int32_t step, side;
    struct matrix_cell *cells;
};

static void add_to_matrix(void *context, const mpelog_traffic *pair, bool is_one_sided) {
    const struct matrix *matrix = context;
    const struct matrix_request *request = matrix->request;
    int64_t down = (int64_t)pair->sender - request->sender;
    int64_t across = (int64_t)pair->receiver - request->receiver;
    if (down < 0 || down >= request->ranks || across < 0 || across >= request->ranks)
        return;
    struct matrix_cell *cell =
        &matrix->cells[down / matrix->step * matrix->side + across / matrix->step];
    cell->counts[is_one_sided] += pair->messages;
    cell->bytes[is_one_sided] += pair->bytes;
}

/* The traffic is read as a stream, as it may have a row for every pair of ranks. */
bool answer_matrix(struct viewer *viewer, const struct matrix_request *request) {
    struct json_text *json = &viewer->json;
    int32_t step = (request->ranks + request->cells - 1) / request->cells;
    int32_t side = (request->ranks + step - 1) / step;
    struct matrix_cell *cells = calloc((size_t)side * (size_t)side, sizeof *cells);
    if (!cells)
        return fail_memory(viewer->error);
    struct unplaced_traffic unplaced;
    traffic_visit(viewer->log, add_to_matrix, &(struct matrix){request, step, side, cells},
                  &unplaced, viewer->error);
    reply_number(json, "{\"sender\":", request->sender);
    reply_number(json, ",\"receiver\":", request->receiver);
    reply_number(json, ",\"ranks\":", request->ranks);
    reply_number(json, ",\"step\":", step);
    json_put_count(json, ",\"collectives\":", unplaced.collectives);
    json_put_count(json, ",\"collective_bytes\":", unplaced.collective_bytes);
    json_put_count(json, ",\"outside_messages\":", unplaced.outside_messages);
    json_put_count(json, ",\"outside_bytes\":", unplaced.outside_bytes);
    json_put(json, ",\"cells\":[");
    for (int32_t at = 0; at < side * side; at++) {
        if (!cells[at].counts[0] && !cells[at].counts[1])
            continue;
        reply_comma(json);
        reply_number(json, "[", at / side);
        reply_number(json, ",", at % side);
        for (int part = 0; part < (cells[at].counts[1] ? 2 : 1); part++) {
            json_put_count(json, ",", cells[at].counts[part]);
            json_put_count(json, ",", cells[at].bytes[part]);
        }
        json_put(json, "]");
    }
    json_put(json, "]}");
    free(cells);
    return viewer_is_well(viewer);
}
