/* A scene is what a window of a log looks like in so many pixels. The viewer and the SVG export
 * both draw scenes. In come a window, ranks and a size; out come rows with the records themselves,
 * if they are few, or else with bins of time and each name's share of them (contents.h). The size
 * of a scene follows from the pixels, and the work from a fixed budget, however large the log.
 *
 * layout.h assigns ranks and threads to rows. records.h then reads the window, unless it holds too
 * much; in that case preview.h reads the sums that the log keeps. Both fill the bins of a canvas.h.
 * search.h and range_profile.h answer the viewer's other requests within the same budget, which
 * source.h holds. doc/reference/timeline.md has the rules. */
#pragma once

#include "analysis/scene/contents.h"
#include "analysis/scene/source.h"

/* Fails for a request past the limits, and for a damaged log. Free the scene after that too. */
bool scene_make(struct scene_source *source, const struct scene_request *request,
                struct scene *scene, struct error *error);
void scene_free(struct scene *scene);
