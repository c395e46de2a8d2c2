/* Gathers time, events and readings by row, bin and name, and makes a scene's bins and tracks. */
#pragma once

#include "analysis/scene/layout.h"
#include "base/map.h"
#include "model/record.h"
#include "slog/preview/amounts.h"

enum {
    CANVAS_MOST_BINS = 1 << 15, /* in all rows */
    CANVAS_MOST_ROWS = 512
};

static inline uint32_t rows_for_bins(const struct scene_request *request) {
    return request->rows < CANVAS_MOST_ROWS ? request->rows : CANVAS_MOST_ROWS;
}

struct canvas_cell {
    uint32_t place; /* row * bins + bin */
    uint32_t next;  /* the number of another cell of the place, or 0 */
    struct amounts amounts;
};

/* Starts as zeros but for the first group of fields. */
struct canvas {
    const struct layout *layout;
    const bool *hidden;
    int64_t origin_ns, bin_ns; /* of the grid */
    int64_t from_ns, until_ns; /* where the first bin and the last are cut off */
    struct error *error;

    uint32_t bins;
    bool *is_joined;          /* for each place: its bin is one with the bin before it */
    struct interval *reaches; /* for each row: where its first bin starts and its last one ends */
    ARRAY_OF(struct canvas_cell) cells;
    /* Cells are numbered from 1. A place lists its first few, and the map has the others. */
    uint32_t *lists;
    struct map numbers;
    struct amounts spare;
};

/* The most bins that a row can get. */
uint32_t canvas_width(const struct layout *layout, uint32_t pixels, bool draws_timelines);
bool canvas_start(struct canvas *canvas);
/* Of the bin that holds the time, or the nearest. They last until the next call. */
struct amounts *canvas_amounts(struct canvas *canvas, int32_t row, int64_t at_ns, uint32_t name);
/* Spreads `ns` evenly over a stretch of time within the canvas. */
void canvas_spread(struct canvas *canvas, int32_t row, uint32_t name, int64_t from_ns,
                   int64_t until_ns, int64_t ns);
/* Makes one bin of those that the stretch meets. It may reach out of the canvas. */
void canvas_join(struct canvas *canvas, int32_t row, int64_t from_ns, int64_t until_ns);
/* Gives the scene its rows, bins, shares and tracks. */
bool canvas_finish(struct canvas *canvas, struct scene *scene);
void canvas_free(struct canvas *canvas);

/* Readings on their way to a track. */
struct track_point {
    uint32_t name, row;
    struct scene_point point;
};

typedef ARRAY_OF(struct track_point) track_points;

/* Both are false if memory runs out. The first sorts the points. */
bool scene_add_tracks(struct scene *scene, track_points *points);
bool scene_take_rows(struct scene *scene, const struct layout *layout);
