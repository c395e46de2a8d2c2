/* Writes what describes the run: its ranks and their clocks, the preview, and the counts. */
#include "merge/emit/emit.h"

#include <time.h>

static bool has_unseen_threads(const struct rank_log *log) {
    return log->is_threaded && !log->is_finished && !log->has_seen_all_threads;
}

static uint32_t caveats_of(const struct rank_log *log) {
    bool has_gaps = log->has_losses || log->was_paused || log->selection == MPELOG_NO_CALLS;
    return (has_gaps ? MPELOG_HAS_GAPS : 0) | (log->was_paused ? MPELOG_WAS_PAUSED : 0) |
           (has_unseen_threads(log) ? MPELOG_HAS_UNSEEN_THREADS : 0);
}

static void write_rank(const struct rank_log *log, int64_t origin_ns,
                       struct slog_builder *builder) {
    const struct clock_fit *clock = &log->clock;
    /* A rank that ran alone is the root of a tree of its own. */
    bool is_measured = clock->owner_level > 0 || clock->owner == 0;
    slog_builder_add_row(
        builder, MPELOG_TABLE_RANK,
        &(mpelog_rank){.rank = log->rank,
                       .clock_owner = clock->owner,
                       .process_id = log->process_id,
                       .host = log->host,
                       .program = log->program,
                       .clock = log->uses_counter ? "counter" : "monotonic",
                       .offset_ns = clock->offset_ns,
                       .drift_ppb = clock->drift_ppb,
                       .error_ns = is_measured && clock->error_ns >= 0 ? clock->error_ns : -1,
                       .repaired_times = log->repaired_times,
                       .largest_repair_ns = log->largest_repair_ns,
                       .status = log->is_finished || log->has_lost_finish ? MPELOG_FINISHED
                                 : log->is_running                        ? MPELOG_RUNNING
                                                                          : MPELOG_DIED,
                       .caveats = caveats_of(log),
                       .selection = log->selection});
    size_t hint = 0;
    for (size_t index = 0; index < log->samples.count; index++) {
        const struct clock_sample *sample = &log->samples.items[index];
        if (sample->level != clock->owner_level || clock->owner != log->rank || sample->level == 0)
            continue;
        int64_t at_ns = line_at(&clock->line, sample->tick, &hint);
        slog_builder_add_row(
            builder, MPELOG_TABLE_SYNC,
            &(mpelog_sync){.rank = log->rank,
                           .at_ns = at_ns,
                           .offset_ns = wrapping_subtract(sample->monotonic_ns,
                                                          wrapping_add(at_ns, origin_ns)),
                           .error_ns = scale_ticks(sample->error_ticks, sample->tick_ns)});
    }
}

static void write_ranks(const struct rank_logs *logs, struct slog_builder *builder) {
    for (const struct rank_log *log = logs->begin; log < logs->end; log++)
        if (log->directory)
            write_rank(log, logs->origin_ns, builder);
    slog_builder_flush_rows(builder);
}

static void add_preview_of(struct worker *worker, struct slog_summary *summary, int child) {
    struct tape packed = {.scratch = &worker->scratch};
    worker_exchange_tapes(worker, TRANSPORT_NOBODY, NULL, child, &packed);
    struct tape_reader reader = {.tape = &packed};
    tape_fill(&reader, SIZE_MAX);
    /* A child that failed sends nothing, and tells why later. */
    if (!worker->error.failed)
        slog_preview_unpack(slog_summary_preview(summary), reader.cursor);
    tape_reader_free(&reader);
    tape_free(&packed);
}

/* A group is written by the first worker that has heard of all its ranks. */
static void close_preview_groups(const struct worker *worker, const struct rank_logs *logs,
                                 struct slog_summary *summary, int next_worker) {
    int workers = worker->count;
    int32_t next_rank =
        first_rank_of(next_worker < workers ? next_worker : workers, workers, logs->ranks);
    if (!worker->error.failed)
        slog_preview_close_groups(slog_summary_preview(summary), logs->first_rank, next_rank - 1);
}

static void write_preview(struct worker *worker, const struct rank_logs *logs,
                          struct slog_summary *summary) {
    close_preview_groups(worker, logs, summary, worker->index + 1);
    for (int index = 0, child; (child = tree_child(all_workers(worker), worker->index, index)) >= 0;
         index++) {
        add_preview_of(worker, summary, child);
        close_preview_groups(worker, logs, summary, child + (1 << index));
    }
    struct tape packed = {.scratch = &worker->scratch};
    if (!worker->error.failed && worker->index == 0)
        slog_preview_finish(slog_summary_preview(summary));
    else if (!worker->error.failed)
        slog_preview_pack(slog_summary_preview(summary), &packed.tail);
    if (packed.tail.failed)
        fail_memory(&worker->error);
    worker_exchange_tapes(worker, tree_parent(all_workers(worker), worker->index), &packed,
                          TRANSPORT_NOBODY, NULL);
    tape_free(&packed);
}

/* They are taken from the lowest rank that left a log. */
static void write_properties(struct worker *worker, const struct rank_logs *logs,
                             struct slog_builder *builder) {
    const struct rank_log *log = logs->begin;
    while (log < logs->end && !log->directory)
        log++;
    bool has_log = log < logs->end;
    int64_t negated_rank = allreduce_max(worker, has_log ? -log->rank : INT32_MIN);
    if (negated_rank == INT32_MIN)
        fail(&worker->error, "no rank left a log that can be read");
    if (!has_log || negated_rank != -log->rank)
        return;
    int64_t own_origin_ns = wrapping_add(logs->origin_ns, log->clock.offset_ns);
    time_t seconds = wrapping_add(own_origin_ns, log->realtime_offset_ns) / 1000000000;
    char started[64] = "";
    struct tm calendar;
    if (gmtime_r(&seconds, &calendar))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &calendar);
    slog_builder_add_property(builder, "program", log->program);
    slog_builder_add_property(builder, "mpi", log->mpi);
    slog_builder_add_property(builder, "started", started);
    slog_builder_add_property(builder, "version", MPELOG_VERSION);
    if (log->job_array && *log->job_array)
        slog_builder_add_property(builder, PROPERTY_JOB_ARRAY, log->job_array);
    slog_builder_flush_rows(builder);
}

struct counts {
    struct slog_counts built;
    uint64_t warnings[WARNINGS];
    int64_t named_lost_blocks;
};

struct run_counts write_tables(struct worker *worker, const struct rank_logs *logs,
                               const struct warnings *warnings, struct slog_builder *builder) {
    write_ranks(logs, builder);
    write_preview(worker, logs, builder->summary);
    write_properties(worker, logs, builder);
    struct counts sums = {builder->counts, {0}, warnings->named_lost_blocks};
    memcpy(sums.warnings, warnings->counts, sizeof sums.warnings);
    sums.warnings[WARN_OPEN_STATES] = sums.built.warnings[OPEN_STATES];
    sums.warnings[WARN_UNMATCHED_SENDS] = sums.built.warnings[UNMATCHED_SENDS];
    sums.warnings[WARN_UNMATCHED_RECEIVES] = sums.built.warnings[UNMATCHED_RECEIVES];
    sums.warnings[WARN_AMBIGUOUS_MESSAGES] = sums.built.warnings[AMBIGUOUS_MESSAGES];
    for (const struct rank_log *log = logs->begin; log < logs->end; log++)
        sums.warnings[WARN_REPAIRED_TIMES] += log->repaired_times;
    allreduce(worker, all_workers(worker), &sums, sizeof sums, combine_sums);
    struct run_counts run = {.records = slog_counted_records(&sums.built)};
    for (size_t kind = 0; kind < WARNINGS; kind++)
        run.warning_kinds += sums.warnings[kind] > 0;
    sums.warnings[WARN_TORN_BLOCKS] -= (uint64_t)sums.named_lost_blocks;
    if (worker->index == 0) {
        slog_builder_warn(builder, warning_words, sums.warnings, WARNINGS);
        slog_builder_write_run(builder, &sums.built);
    }
    return run;
}
