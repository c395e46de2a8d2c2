/* Makes a scene from the log's preview, of which it chooses the layers that suit the request and
 * the budget. The request has been checked, and has some rank. */
#pragma once

#include "analysis/scene/contents.h"
#include "analysis/scene/source.h"

/* Whether the records of the request, which the filter selects, are too many to be read, and the
 * preview can stand in. */
bool needs_preview(struct scene_source *source, const struct scene_request *request,
                   const struct filter *filter);
/* Some of the window must lie within the run. */
bool scene_from_preview(struct scene_source *source, const struct scene_request *request,
                        struct scene *scene, struct error *error);
