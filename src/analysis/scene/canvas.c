#include "analysis/scene/canvas.h"

#include <stdlib.h>

/* A long state is spread over each bin, for each timeline. */
enum { MOST_SPREAD_BINS = 1 << 20, LEAST_WIDTH = 16 };
enum { MOST_LISTED = 12 };

uint32_t canvas_width(const struct layout *layout, uint32_t pixels, bool draws_timelines) {
    int64_t most = CANVAS_MOST_BINS / time_max((int64_t)layout->rows.count, 1);
    if (draws_timelines)
        most = time_min(most, MOST_SPREAD_BINS / time_max((int64_t)layout->timelines, 1));
    return (uint32_t)time_min(pixels, time_max(most, LEAST_WIDTH));
}

bool canvas_start(struct canvas *canvas) {
    canvas->bins = (uint32_t)((canvas->until_ns - 1 - canvas->origin_ns) / canvas->bin_ns) + 1;
    canvas->numbers = MAP_OF(uint32_t);
    canvas->is_joined = calloc(canvas->layout->rows.count * canvas->bins + 1, sizeof(bool));
    canvas->lists = calloc(canvas->layout->rows.count * canvas->bins + 1, sizeof *canvas->lists);
    canvas->reaches = calloc(canvas->layout->rows.count + 1, sizeof *canvas->reaches);
    for (size_t row = 0; canvas->reaches && row < canvas->layout->rows.count; row++)
        canvas->reaches[row] = (struct interval){canvas->from_ns, canvas->until_ns};
    return (canvas->is_joined && canvas->lists && canvas->reaches) || fail_memory(canvas->error);
}

void canvas_free(struct canvas *canvas) {
    free(canvas->is_joined);
    free(canvas->lists);
    free(canvas->reaches);
    free(canvas->cells.items);
    map_free(&canvas->numbers);
}

static inline uint32_t bin_at(const struct canvas *canvas, int64_t ns) {
    ns = time_min(time_max(ns, canvas->from_ns), canvas->until_ns - 1);
    return (uint32_t)((ns - canvas->origin_ns) / canvas->bin_ns);
}

static inline int64_t edge_of(const struct canvas *canvas, uint32_t bin) {
    return bin >= canvas->bins
               ? canvas->until_ns
               : time_max(canvas->origin_ns + bin * canvas->bin_ns, canvas->from_ns);
}

static struct amounts *no_room(struct canvas *canvas) {
    fail_memory(canvas->error);
    return &canvas->spare;
}

static inline struct amounts *amounts_in(struct canvas *canvas, int32_t row, uint32_t bin,
                                         uint32_t name) {
    uint32_t place = (uint32_t)row * canvas->bins + bin;
    if (!ARRAY_RESERVE(canvas->cells, canvas->cells.count + 1))
        return no_room(canvas);
    struct canvas_cell *cells = canvas->cells.items;
    uint32_t *number = &canvas->lists[place];
    int listed = 0;
    for (; *number && cells[*number - 1].amounts.name != name; listed++)
        number = &cells[*number - 1].next;
    if (listed == MOST_LISTED)
        number = map_insert(&canvas->numbers, (uint64_t)place << 32 | name);
    if (!number)
        return no_room(canvas);
    if (!*number) {
        cells[canvas->cells.count++] = (struct canvas_cell){place, 0, {.name = name}};
        *number = (uint32_t)canvas->cells.count;
    }
    return &cells[*number - 1].amounts;
}

struct amounts *canvas_amounts(struct canvas *canvas, int32_t row, int64_t at_ns, uint32_t name) {
    return amounts_in(canvas, row, bin_at(canvas, at_ns), name);
}

void canvas_spread(struct canvas *canvas, int32_t row, uint32_t name, int64_t from_ns,
                   int64_t until_ns, int64_t ns) {
    int64_t given = 0, length = until_ns - from_ns;
    for (uint32_t bin = bin_at(canvas, from_ns); given < ns && bin < canvas->bins; bin++) {
        int64_t part = time_min(edge_of(canvas, bin + 1), until_ns) - from_ns;
        int64_t due = time_share(ns, part, length);
        struct amounts *amounts = amounts_in(canvas, row, bin, name);
        amounts->ns = wrapping_add(amounts->ns, due - given);
        given = due;
    }
}

void canvas_join(struct canvas *canvas, int32_t row, int64_t from_ns, int64_t until_ns) {
    uint32_t first = bin_at(canvas, from_ns), last = bin_at(canvas, until_ns - 1);
    struct interval *reach = &canvas->reaches[row];
    *reach =
        (struct interval){time_min(reach->start_ns, from_ns), time_max(reach->end_ns, until_ns)};
    if (last > first)
        memset(canvas->is_joined + (size_t)row * canvas->bins + first + 1, true, last - first);
}

static int compare_cells(const void *left_item, const void *right_item) {
    const struct canvas_cell *left = left_item, *right = right_item;
    return THREE_WAY(left->amounts.name, right->amounts.name);
}

/* Moves each cell to the first of its joined bins, and sorts them by place and name. */
static bool sort_cells(struct canvas *canvas) {
    size_t places = canvas->layout->rows.count * canvas->bins, count = canvas->cells.count;
    uint32_t *firsts = calloc(places + 1, sizeof *firsts), *ends = calloc(places + 1, sizeof *ends);
    struct canvas_cell *cells = canvas->cells.items, *sorted = calloc(count + 1, sizeof *sorted);
    bool has_memory = firsts && ends && sorted;
    if (has_memory) {
        for (uint32_t place = 1; place < places; place++)
            firsts[place] = canvas->is_joined[place] ? firsts[place - 1] : place;
        for (size_t index = 0; index < count; index++) {
            cells[index].place = firsts[cells[index].place];
            ends[cells[index].place + 1]++;
        }
        for (size_t place = 1; place < places; place++)
            ends[place] += ends[place - 1];
        for (size_t index = 0; index < count; index++)
            sorted[ends[cells[index].place]++] = cells[index];
        for (size_t place = 0, start = 0; place < places; start = ends[place++])
            if (ends[place] > start + 1)
                qsort(sorted + start, ends[place] - start, sizeof *sorted, compare_cells);
        canvas->cells.items = sorted;
        canvas->cells.capacity = count;
    }
    free(has_memory ? cells : sorted);
    free(firsts);
    free(ends);
    return has_memory;
}

static bool is_filled_by_one(const struct scene *scene, const struct scene_row *row,
                             const struct scene_bin *bin) {
    const struct scene_share *share = &scene->shares.items[bin->first_share];
    return bin->share_count == 1 && share->events == 0 &&
           share->ns == (__int128_t)(bin->end_ns - bin->start_ns) * row->timelines;
}

/* Neighbours that one name fills become one bin, which loses nothing. */
static bool add_bin(struct scene *scene, struct scene_row *row, struct scene_bin bin) {
    struct scene_bin *last = row->bin_count ? &ARRAY_LAST(scene->bins) : NULL;
    struct scene_share *shares = scene->shares.items;
    if (row->bin_count && last->end_ns == bin.start_ns && is_filled_by_one(scene, row, last) &&
        is_filled_by_one(scene, row, &bin) &&
        shares[last->first_share].name == shares[bin.first_share].name) {
        last->end_ns = bin.end_ns;
        shares[last->first_share].ns =
            wrapping_add(shares[last->first_share].ns, shares[--scene->shares.count].ns);
        return true;
    }
    if (row->bin_count++ == 0)
        row->first_bin = (uint32_t)scene->bins.count;
    return ARRAY_PUSH(scene->bins, bin);
}

/* Takes the cells of one place from *next on. */
static bool finish_place(const struct canvas *canvas, size_t *next, struct scene *scene,
                         track_points *points) {
    const struct canvas_cell *cell = &canvas->cells.items[*next];
    const struct canvas_cell *end = canvas->cells.items + canvas->cells.count;
    uint32_t place = cell->place, row = place / canvas->bins, first = place % canvas->bins,
             span = 1;
    while (canvas->is_joined[place + span])
        span++;
    struct scene_bin bin = {first ? edge_of(canvas, first) : canvas->reaches[row].start_ns,
                            first + span < canvas->bins ? edge_of(canvas, first + span)
                                                        : canvas->reaches[row].end_ns,
                            (uint32_t)scene->shares.count, 0};
    scene->bin_ns = time_max(scene->bin_ns, bin.end_ns - bin.start_ns);
    while (cell < end && cell->place == place) {
        struct amounts sum = {.name = cell->amounts.name};
        for (; cell < end && cell->place == place && cell->amounts.name == sum.name; cell++)
            amounts_add(&sum, &cell->amounts);
        if (canvas->hidden && canvas->hidden[sum.name])
            continue;
        struct scene_point point = {bin.start_ns, bin.end_ns, sum.least, sum.most, sum.readings};
        if ((sum.readings && !ARRAY_PUSH(*points, (struct track_point){sum.name, row, point})) ||
            ((sum.ns || sum.events) &&
             !ARRAY_PUSH(scene->shares, (struct scene_share){sum.name, sum.ns, sum.events})))
            return false;
    }
    *next = (size_t)(cell - canvas->cells.items);
    bin.share_count = (uint32_t)scene->shares.count - bin.first_share;
    return bin.share_count == 0 || add_bin(scene, &scene->rows.items[row], bin);
}

bool canvas_finish(struct canvas *canvas, struct scene *scene) {
    track_points points = {0};
    map_free(&canvas->numbers);
    scene->bin_ns = time_min(canvas->bin_ns, canvas->until_ns - canvas->from_ns);
    bool good = scene_take_rows(scene, canvas->layout) && sort_cells(canvas);
    for (size_t next = 0; good && next < canvas->cells.count;)
        good = finish_place(canvas, &next, scene, &points);
    good = good && scene_add_tracks(scene, &points);
    free(points.items);
    return good || fail_memory(canvas->error);
}

bool scene_take_rows(struct scene *scene, const struct layout *layout) {
    scene->row_ranks = layout->row_ranks;
    for (size_t index = 0; index < layout->rows.count; index++)
        if (!ARRAY_PUSH(scene->rows, layout->rows.items[index]))
            return false;
    return true;
}

static int compare_points(const void *left_item, const void *right_item) {
    const struct track_point *left = left_item, *right = right_item;
    int order = THREE_WAY(left->name, right->name);
    order = order ? order : THREE_WAY(left->row, right->row);
    return order ? order : THREE_WAY(left->point.start_ns, right->point.start_ns);
}

bool scene_add_tracks(struct scene *scene, track_points *points) {
    ARRAY_SORT(*points, compare_points);
    struct scene_track *track = NULL;
    for (size_t index = 0; index < points->count; index++) {
        const struct track_point *each = &points->items[index];
        if (!track || track->name != each->name || track->row != each->row) {
            scene->lacks_tracks = scene->tracks.count == SCENE_MOST_TRACKS;
            if (scene->lacks_tracks)
                return true;
            if (!ARRAY_PUSH(scene->tracks,
                            (struct scene_track){each->name, each->row, INT64_MAX, INT64_MIN,
                                                 (uint32_t)scene->points.count, 0}))
                return false;
            track = &ARRAY_LAST(scene->tracks);
        }
        track->least = time_min(track->least, each->point.least);
        track->most = time_max(track->most, each->point.most);
        track->point_count++;
        if (!ARRAY_PUSH(scene->points, each->point))
            return false;
    }
    return true;
}
