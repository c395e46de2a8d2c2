/* What scenes, searches and range profiles know of their log, and what reading would cost. */
#ifndef ANALYSIS_SCENE_SOURCE_H
#define ANALYSIS_SCENE_SOURCE_H

#include "analysis/scene/scene.h"
#include "slog/walk.h"

struct scene_source {
    mpelog_file *log;
    ARRAY_OF(uint64_t) timelines; /* the timeline_key of each thread, in order */
    /* The most records in a window that one request reads. Tests lower it. */
    uint64_t record_budget;
    int64_t prefetch_room; /* for records that are read ahead, in bytes; likewise */
    struct bytes found_texts;
};

/* The number of timelines before this one. */
size_t scene_source_timelines_before(const struct scene_source *source, uint64_t key);
/* Makes the log's failure the error, and tells whether there is none. */
bool scene_source_is_well(const struct scene_source *source, struct error *error);
/* Adds the ranks to the filter, unless they are all: then it takes senders outside the job too. */
bool scene_source_select_ranks(const struct scene_source *source, struct filter *filter,
                               int32_t first, int32_t last);

typedef bool (*record_taker)(void *context, const mpelog_record *record);

/* Gives the records of a window and ranks, until `take` returns false. Each rank's are in order,
 * but neighbouring ranks are read a few at a time, which takes far less memory than one query. */
void scene_source_read(const struct scene_source *source, const struct filter *filter,
                       record_taker take, void *context, struct error *error);

/* Sorts the filter's ranges, and joins each with those that start within `reach` of its end. */
void join_rank_ranges(struct filter *filter, int32_t reach);

#endif
