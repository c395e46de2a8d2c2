/* Which ranks and threads share a row of a scene. */
#pragma once

#include "analysis/scene/contents.h"
#include "analysis/scene/source.h"

struct layout {
    struct filter ranks; /* in order and apart; with no rows there are none */
    ARRAY_OF(struct scene_row) rows;
    int32_t row_ranks;
    uint64_t rank_count, timelines;
    bool is_by_timeline; /* no row has more than one */
};

/* Rows are made of whole groups of `unit` ranks, which is a power of two. False if memory runs
 * out; free the layout then too. */
bool layout_make(struct layout *layout, const struct scene_source *source,
                 const struct scene_request *request, uint32_t most_rows, int32_t unit);
void layout_free(struct layout *layout);
/* Gives SCENE_NO_ROW for a rank that is not in view, and its first row for an unknown thread. */
int32_t layout_row_of(const struct layout *layout, int32_t rank, uint32_t thread);
