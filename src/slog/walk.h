/* Visits the sections below the root, depth first, each directory before its entries. */
#pragma once

#include "model/filter.h"
#include "slog/file.h"

enum { SLOG_ANY_TYPE = -1, SLOG_ANY_SCALE = -1 };

struct slog_walk {
    mpelog_file *file;
    int type;
    const struct filter *filter; /* if set, sections outside its window and ranks are left out */
    slog_entries waiting;
    struct slog_entry current;
    uint64_t visited_size;
};

struct slog_walk slog_walk_begin(mpelog_file *file, int type);
/* Leaves out the trees of other scales. Call it before the first section. */
void slog_walk_keep_scale(struct slog_walk *walk, uint8_t scale);
/* Returns NULL at the end, and after a failure. */
const struct slog_entry *slog_walk_next(struct slog_walk *walk);
void slog_walk_end(struct slog_walk *walk);

/* Rows of the sections that meet a filter. */
struct slog_estimate {
    uint64_t read;   /* all of them */
    uint64_t size;   /* of those sections, in the file */
    uint64_t wanted; /* those in the window, if they are evenly spread in their sections */
};

/* Reads only directories, and stops once more than `most_read` rows are counted. */
struct slog_estimate slog_estimate_rows(mpelog_file *file, int type, int scale,
                                        const struct filter *filter, uint64_t most_read);

static inline struct slog_estimate
slog_estimate_records(mpelog_file *file, const struct filter *filter, uint64_t most_read) {
    return slog_estimate_rows(file, SLOG_TYPE_FRAME, SLOG_ANY_SCALE, filter, most_read);
}

static inline bool slog_section_meets(const struct slog_section *section,
                                      const struct filter *filter) {
    return filter_meets_time(filter, section->start_ns, section->end_ns) &&
           filter_meets_ranks(filter, section->first_rank, section->last_rank);
}
