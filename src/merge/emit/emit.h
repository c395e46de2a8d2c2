/* Stage 5: makes the merged log's records and tables.
 *
 * In come the logs, with their final clocks, and the outcomes. emit.c walks the logs once more,
 * completes each record with its outcome, and packs the records into frames. A thread with many
 * records gets frames of its own, and the others share theirs (shared_tiles.h). tables.c then adds
 * what describes the run. Out go finished sections of the file, to the sink of output.h. */
#ifndef MERGE_EMIT_EMIT_H
#define MERGE_EMIT_EMIT_H

#include "merge/match/match.h"
#include "slog/tables/summary.h"

/* What one worker's records add up to. */
struct emitted {
    struct slog_summary *summary; /* totals and preview; the caller frees it */
    int64_t end_ns;               /* of the whole run */
    int64_t kind_counts[MPELOG_COUNTER + 1], thread_count;
};

/* Collective. Uses up the outcomes and unmatched receives of `matches`. */
struct emitted emit_records(struct worker *worker, struct rank_logs *logs,
                            struct definitions *definitions, struct matches *matches,
                            struct warnings *warnings, uint32_t frame_records,
                            struct slog_sink sink);

/* Of all workers. */
struct run_counts {
    uint64_t records, warning_kinds;
};

/* Collective. */
struct run_counts write_tables(struct worker *worker, const struct rank_logs *logs,
                               const struct emitted *emitted, const struct warnings *warnings,
                               struct slog_sink sink);

#endif
