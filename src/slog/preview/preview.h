/* Makes the preview of the records that one worker sees. doc/internals/slog-format.md has its
 * rules. */
#ifndef SLOG_PREVIEW_PREVIEW_H
#define SLOG_PREVIEW_PREVIEW_H

#include "base/bytes.h"
#include "base/error.h"
#include "mpelog.h"
#include "slog/sink.h"

/* It is the same for every worker. */
struct slog_preview_plan {
    int32_t ranks;
    int64_t start_ns, end_ns; /* no record passes them */
    uint64_t records;         /* of the whole job; an estimate will do */
    uint32_t job_bins;        /* the most for the whole job, or 0 for what suits the records */
};

struct slog_preview;

struct slog_preview *slog_preview_new(const struct slog_preview_plan *plan, struct slog_sink sink,
                                      struct error *error);
/* For the towers of the timelines, which fill the preview. */
const struct tower_rules *slog_preview_rules(const struct slog_preview *preview);
/* The towers of the ranks from `first` to `last` are closed, so their groups are complete. */
bool slog_preview_settle(struct slog_preview *preview, int32_t first, int32_t last);

/* What is left after that goes up the tree of workers, and the last one writes it. */
void slog_preview_pack(struct slog_preview *preview, struct bytes *packed);
bool slog_preview_unpack(struct slog_preview *preview, struct cursor packed);
bool slog_preview_finish(struct slog_preview *preview);

/* Takes NULL. */
void slog_preview_free(struct slog_preview *preview);

#endif
