/* Stage 5: makes the merged log's records and tables.
 *
 * In come the logs, with their final clocks, and the outcomes. emit.c walks the logs once more,
 * completes each record with its outcome, and gives it to the worker's builder. A thread with many
 * records gets frames of its own, and the others share theirs (shared_tiles.h). tables.c then adds
 * what describes the run. Out go finished sections of the file, to the sink of output.h. */
#pragma once

#include "merge/match/match.h"
#include "slog/builder.h"

/* Collective. Uses up the outcomes and unmatched receives of `matches`. Starts the builder of this
 * worker's part of the log, which the caller frees. Returns how many of its records only the
 * default sources have added. */
int64_t emit_records(struct worker *worker, struct rank_logs *logs, struct definitions *definitions,
                     struct matches *matches, struct warnings *warnings, uint32_t frame_records,
                     struct slog_sink sink, struct slog_builder *builder);

/* Of all workers. */
struct run_counts {
    uint64_t records, warning_kinds;
};

/* Collective. */
struct run_counts write_tables(struct worker *worker, const struct rank_logs *logs,
                               const struct warnings *warnings, struct slog_builder *builder);
