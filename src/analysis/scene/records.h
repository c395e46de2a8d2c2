/* Makes a scene from the records of its window. They are read once: kept while they are few, and
 * binned in case they are not. */
#pragma once

#include "analysis/scene/layout.h"

/* The request has been checked, and has some rank. `layout` is the one for bins, and `filter` has
 * its ranks and the window. */
bool scene_from_records(struct scene_source *source, const struct scene_request *request,
                        const struct layout *layout, const struct filter *filter,
                        struct scene *scene, struct error *error);
