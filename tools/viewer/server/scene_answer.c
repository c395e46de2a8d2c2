/* A scene as JSON. Its parts are lists of numbers, as there may be hundreds of thousands. */
#include "answers.h"

/* A bin's start is given as the gap after the one before, which is mostly 0. */
static void put_bins(struct json_text *json, const struct scene *scene,
                     const struct scene_row *row) {
    int64_t reached_ns = scene->from_ns;
    json_put(json, ",\"bins\":[");
    for (uint32_t at = 0; at < row->bin_count; at++) {
        const struct scene_bin *bin = &scene->bins.items[row->first_bin + at];
        json_put_number(json, at ? "," : "", bin->start_ns - reached_ns);
        json_put_number(json, ",", bin->end_ns - bin->start_ns);
        json_put_count(json, ",", bin->share_count);
        for (uint32_t index = 0; index < bin->share_count; index++) {
            const struct scene_share *share = &scene->shares.items[bin->first_share + index];
            json_put_count(json, ",", share->name);
            json_put_number(json, ",", share->ns);
            json_put_count(json, ",", share->events);
        }
        reached_ns = bin->end_ns;
    }
    json_put(json, "]");
}

static void put_rows(struct json_text *json, const struct scene *scene) {
    json_put(json, ",\"rows\":[");
    for (size_t at = 0; at < scene->rows.count; at++) {
        const struct scene_row *row = &scene->rows.items[at];
        reply_comma(json);
        json_put_number(json, "{\"first\":", row->first_rank);
        json_put_number(json, ",\"last\":", row->last_rank);
        json_put_number(json, ",\"thread\":", row->thread);
        json_put_count(json, ",\"timelines\":", row->timelines);
        put_bins(json, scene, row);
        json_put(json, "}");
    }
    json_put(json, "]");
}

static void put_tracks(struct json_text *json, const struct scene *scene) {
    json_put(json, ",\"tracks\":[");
    for (size_t at = 0; at < scene->tracks.count; at++) {
        const struct scene_track *track = &scene->tracks.items[at];
        reply_comma(json);
        json_put_count(json, "{\"name\":", track->name);
        json_put_count(json, ",\"row\":", track->row);
        json_put(json, ",\"points\":[");
        for (uint32_t index = 0; index < track->point_count; index++) {
            const struct scene_point *point = &scene->points.items[track->first_point + index];
            reply_number(json, index ? ",[" : "[", point->start_ns);
            reply_number(json, ",", point->end_ns - point->start_ns);
            reply_number(json, ",", point->least);
            reply_number(json, ",", point->most);
            json_put_count(json, ",", point->readings);
            json_put(json, "]");
        }
        json_put(json, "]}");
    }
    json_put(json, "]");
}

static void put_switch(struct json_text *json, const char *syntax, bool is_on) {
    json_put(json, syntax);
    json_put(json, is_on ? "true" : "false");
}

void put_scene(struct json_text *json, const struct scene *scene) {
    reply_number(json, "{\"from_ns\":", scene->from_ns);
    reply_number(json, ",\"until_ns\":", scene->until_ns);
    json_put_number(json, ",\"bin_ns\":", scene->bin_ns);
    put_switch(json, ",\"has_records\":", scene->has_records);
    put_switch(json, ",\"lacks_incoming\":", scene->lacks_incoming);
    put_switch(json, ",\"lacks_tracks\":", scene->lacks_tracks);
    put_rows(json, scene);
    put_tracks(json, scene);
    json_put(json, ",\"records\":[");
    for (size_t at = 0; at < scene->records.count; at++)
        reply_record(json, at ? "," : "", &scene->records.items[at].record);
    json_put(json, "]}");
}

bool answer_scene(struct viewer *viewer, const struct scene_request *request) {
    struct scene scene;
    if (scene_make(viewer->scene_source, request, &scene, viewer->error))
        put_scene(&viewer->json, &scene);
    scene_free(&scene);
    return viewer_is_well(viewer);
}
