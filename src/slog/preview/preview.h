/* The preview lets a viewer draw a long stretch of a run without reading its records. It cuts time
 * into bins, and holds for each bin and name the exclusive time, the number of events and the range
 * of counter readings (amounts.h). It does so at several widths of bin, and for single threads,
 * groups of ranks and the whole job; each such combination is a layer (layers.h).
 *
 * The bins of each thread are filled by levels.h, which hands them over here as they close. This
 * file adds them up over groups of ranks, and writes all rows to the preview table.
 * doc/internals/slog-format.md has the exact rules. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "slog/preview/amounts.h"
#include "slog/preview/layers.h"
#include "slog/sink.h"

/* The widths of the bins follow from this, so it is the same for every worker. */
struct slog_preview_plan {
    int32_t ranks;
    int64_t start_ns, end_ns; /* no record passes them */
    uint64_t records;         /* of the whole job; an estimate will do */
    uint32_t job_bins;        /* the most for the whole job, or 0 for what suits the records */
};

/* Which bins a thread keeps. */
struct level_rules {
    bool has_thread_layers; /* if not, its bins only go into those of groups */
    uint32_t top_grain;
    uint32_t floor_grain;   /* coarser bins are split, however few their records */
    uint32_t group_grain;   /* the finest that a group needs */
    uint32_t split_records; /* a bin is split once it has so many for each of its names */
};

/* A failure of any function is in the error, and nothing is written after it. */
struct slog_preview {
    struct slog_preview_plan plan;
    struct error *error;
    uint32_t top_grain;
    uint32_t group_grains[MPELOG_SCOPE_THREAD]; /* the finest of each scope that is used */
    struct level_rules level_rules;

    struct slog_table *table;
    ARRAY_OF(mpelog_share) layers[LAYER_COUNT]; /* finished rows, until they fill a section */
    struct map groups;                          /* those still open, by first rank and scope */
    size_t group_cells;
};

/* Takes a preview of zeros. */
void slog_preview_start(struct slog_preview *preview, const struct slog_preview_plan *plan,
                        struct slog_sink sink, struct error *error);
void slog_preview_add_row(struct slog_preview *preview, const mpelog_share *row);
/* Adds to the bin at `start_ns` of the group that has the rank, at the scope's finest grain. */
void slog_preview_add_to_group(struct slog_preview *preview, uint32_t scope, int32_t rank,
                               int64_t start_ns, const struct amounts *sums, size_t count);
/* No more will come of these ranks, so the groups that lie within them become rows. */
void slog_preview_close_groups(struct slog_preview *preview, int32_t first, int32_t last);

/* In a merge, what is not yet written goes up the tree of workers, and the root finishes. */
void slog_preview_pack(const struct slog_preview *preview, struct bytes *packed);
void slog_preview_unpack(struct slog_preview *preview, struct cursor packed);
void slog_preview_finish(struct slog_preview *preview);
void slog_preview_free(struct slog_preview *preview);
