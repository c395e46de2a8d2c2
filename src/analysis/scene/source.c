#include "analysis/scene/source.h"

#include "model/record.h"

#include <stdlib.h>

enum { RECORD_BUDGET = 1100000, GATHERING_ROOM = 48 << 20 };

static int compare_keys(const void *left, const void *right) {
    return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct scenery *scenery_open(mpelog_file *log, struct error *error) {
    struct scenery *scenery = malloc(sizeof *scenery);
    if (!scenery) {
        fail_memory(error);
        return NULL;
    }
    *scenery = (struct scenery){
        .log = log, .record_budget = RECORD_BUDGET, .gathering_room = GATHERING_ROOM};
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_THREAD);
    for (const mpelog_thread *row; (row = mpelog_rows_next(rows));)
        if (!ARRAY_PUSH(scenery->timelines, timeline_key(row->rank, row->thread)))
            fail_memory(error);
    mpelog_rows_close(rows);
    if (scenery->timelines.count)
        qsort(scenery->timelines.items, scenery->timelines.count, sizeof(uint64_t), compare_keys);
    if (scenery_is_well(scenery, error))
        return scenery;
    scenery_close(scenery);
    return NULL;
}

void scenery_close(struct scenery *scenery) {
    if (!scenery)
        return;
    free(scenery->timelines.items);
    bytes_free(&scenery->found_texts);
    free(scenery);
}

size_t scenery_timelines_before(const struct scenery *scenery, uint64_t key) {
    size_t low = 0, high = scenery->timelines.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scenery->timelines.items[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool scenery_is_well(const struct scenery *scenery, struct error *error) {
    const char *failure = mpelog_error(scenery->log);
    return failure ? fail(error, "%s", failure) : !error->failed;
}

bool scenery_select_ranks(const struct scenery *scenery, struct filter *filter, int32_t first,
                          int32_t last) {
    return (first <= 0 && last >= scenery->log->run.ranks - 1) ||
           filter_add_ranks(filter, first < 0 ? 0 : first, last);
}

static int compare_ranges(const void *left, const void *right) {
    return THREE_WAY(((const struct rank_range *)left)->first,
                     ((const struct rank_range *)right)->first);
}

void join_rank_ranges(struct filter *filter, int32_t reach) {
    struct rank_range *ranges = filter->ranks.items;
    if (filter->ranks.count < 2)
        return;
    qsort(ranges, filter->ranks.count, sizeof *ranges, compare_ranges);
    size_t last = 0;
    for (size_t index = 1; index < filter->ranks.count; index++)
        if (ranges[index].first > (int64_t)ranges[last].last + reach)
            ranges[++last] = ranges[index];
        else if (ranges[index].last > ranges[last].last)
            ranges[last].last = ranges[index].last;
    filter->ranks.count = last + 1;
}
