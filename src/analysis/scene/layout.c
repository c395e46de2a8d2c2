#include "analysis/scene/layout.h"

#include "model/record.h"

#include <stdlib.h>

static bool select_ranks(struct layout *layout, const struct scene_request *request, int32_t ranks,
                         int32_t unit) {
    const struct filter *only = request->only_ranks;
    bool has_list = only && only->ranks.count;
    const struct rank_range all = {0, ranks - 1}, *asked = has_list ? only->ranks.items : &all;
    for (size_t index = 0; index < (has_list ? only->ranks.count : 1); index++) {
        int64_t first = time_max(time_max(asked[index].first, request->first_rank), 0);
        int64_t last = time_min(time_min(asked[index].last, request->last_rank), all.last);
        if (first <= last && !filter_add_ranks(&layout->ranks, (int32_t)(first & -unit),
                                               (int32_t)time_min(last | (unit - 1), all.last)))
            return false;
    }
    filter_join_ranks(&layout->ranks, 1);
    return true;
}

static uint64_t count_groups(const struct filter *filter, int32_t size) {
    uint64_t count = 0;
    int32_t previous = -1;
    for (size_t index = 0; index < filter->ranks.count; index++) {
        struct rank_range range = filter->ranks.items[index];
        count +=
            (uint64_t)(range.last / size - range.first / size) + (range.first / size != previous);
        previous = range.last / size;
    }
    return count;
}

static uint32_t timelines_of(const struct scene_source *source, int32_t first, int32_t last) {
    return (uint32_t)(scene_source_timelines_before(source, timeline_key(last + 1, 0)) -
                      scene_source_timelines_before(source, timeline_key(first, 0)));
}

static bool add_groups(struct layout *layout, const struct scene_source *source, int32_t size) {
    for (size_t index = 0; index < layout->ranks.ranks.count; index++) {
        struct rank_range range = layout->ranks.ranks.items[index];
        for (int32_t first = range.first, last; first <= range.last; first = last + 1) {
            last = (int32_t)time_min(first | (size - 1), range.last);
            size_t count = layout->rows.count;
            if ((count == 0 || layout->rows.items[count - 1].first_rank / size != first / size) &&
                !ARRAY_PUSH(layout->rows,
                            (struct scene_row){.first_rank = first, .thread = SCENE_ALL_THREADS}))
                return false;
            struct scene_row *row = &ARRAY_LAST(layout->rows);
            uint32_t timelines = timelines_of(source, first, last);
            row->last_rank = last;
            row->timelines += timelines;
            layout->timelines += timelines;
            layout->is_by_timeline &= row->timelines <= 1 && row->first_rank == last;
            layout->row_ranks = (int32_t)time_max(layout->row_ranks, last - row->first_rank + 1);
        }
    }
    return true;
}

/* A rank with no log keeps its empty row. */
static bool split_into_threads(struct layout *layout, const struct scene_source *source,
                               uint32_t most_rows) {
    size_t count = 0;
    for (size_t index = 0; index < layout->rows.count; index++)
        count += (size_t)time_max(layout->rows.items[index].timelines, 1);
    if (count > most_rows)
        return true;
    if (!ARRAY_RESERVE(layout->rows, count))
        return false;
    size_t index = layout->rows.count;
    layout->rows.count = count;
    while (index-- > 0) {
        struct scene_row rank = layout->rows.items[index];
        size_t first = scene_source_timelines_before(source, timeline_key(rank.first_rank, 0));
        if (rank.timelines == 0)
            layout->rows.items[--count] = rank;
        for (size_t at = first + rank.timelines; at-- > first;)
            layout->rows.items[--count] =
                (struct scene_row){.first_rank = rank.first_rank,
                                   .last_rank = rank.first_rank,
                                   .thread = (int32_t)(uint32_t)source->timelines.items[at],
                                   .timelines = 1};
    }
    layout->is_by_timeline = true;
    return true;
}

bool layout_make(struct layout *layout, const struct scene_source *source,
                 const struct scene_request *request, uint32_t most_rows, int32_t unit) {
    *layout = (struct layout){.ranks = filter_everything(), .is_by_timeline = true};
    if (!select_ranks(layout, request, mpelog_run_of(source->log)->ranks, unit))
        return false;
    layout->rank_count = count_groups(&layout->ranks, 1);
    int32_t size = unit;
    while (count_groups(&layout->ranks, size) > most_rows)
        size *= 2;
    return add_groups(layout, source, size) &&
           (layout->row_ranks > 1 || unit > 1 || split_into_threads(layout, source, most_rows));
}

void layout_free(struct layout *layout) {
    filter_free(&layout->ranks);
    free(layout->rows.items);
    *layout = (struct layout){0};
}

static bool lies_before(const struct scene_row *row, int32_t rank, int64_t thread) {
    return row->last_rank < rank ||
           (row->last_rank == rank && row->thread != SCENE_ALL_THREADS && row->thread < thread);
}

static size_t find_row(const struct layout *layout, int32_t rank, int64_t thread) {
    return LOWER_BOUND(layout->rows.count, at, lies_before(&layout->rows.items[at], rank, thread));
}

int32_t layout_row_of(const struct layout *layout, int32_t rank, uint32_t thread) {
    if (layout->rows.count == 0 || !filter_meets_ranks(&layout->ranks, rank, rank))
        return SCENE_NO_ROW;
    size_t index = find_row(layout, rank, thread);
    if (index == layout->rows.count || layout->rows.items[index].first_rank > rank)
        index = find_row(layout, rank, 0);
    return (int32_t)index;
}
