/* The two sources of a scene. Both take a request that has been checked, and has some rank. */
#ifndef ANALYSIS_SCENE_PARTS_H
#define ANALYSIS_SCENE_PARTS_H

#include "analysis/scene/canvas.h"

/* `layout` is the one for bins, and `filter` has its ranks and the window. */
bool scene_from_records(struct scene_source *source, const struct scene_request *request,
                        const struct layout *layout, const struct filter *filter,
                        struct scene *scene, struct error *error);
/* Some of the window must lie within the run. */
bool scene_from_preview(struct scene_source *source, const struct scene_request *request,
                        struct scene *scene, struct error *error);

/* Whether the records of the request, which the filter selects, are too many to be read, and the
 * preview can stand in. */
bool needs_preview(struct scene_source *source, const struct scene_request *request,
                   const struct filter *filter);

static inline uint32_t rows_for_bins(const struct scene_request *request) {
    return request->rows < CANVAS_MOST_ROWS ? request->rows : CANVAS_MOST_ROWS;
}

#endif
