/* Reads a window in bands of neighbouring ranks, which takes far less memory than one query. With
 * many ranks most of the work is to decode frames of which the window takes little, so other
 * threads prefetch the last bands while the first are read. */
#pragma once

#include "analysis/scene/source.h"

typedef bool (*record_taker)(void *context, const mpelog_record *record);

/* Gives the filter's records, each rank's in order, until `take` returns false. */
void read_in_bands(const struct scene_source *source, const struct filter *filter,
                   record_taker take, void *context, struct error *error);
