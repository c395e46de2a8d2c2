#include "slog/rebuild.h"

#include "base/map.h"
#include "model/rules.h"
#include "slog/frames/framer.h"
#include "slog/tables/schema.h"
#include "slog/tables/summary.h"
#include "slog/tables/table.h"
#include "slog/walk.h"

#include <stdlib.h>
#include <string.h>

/* Each band of ranks gets frames of its own, so that a query for one rank skips most of them. */
enum { BANDS = 16 };

struct kept_thread {
    mpelog_thread row;
    struct nesting nesting;
};

struct builder {
    struct rebuild *plan;
    struct error *error;
    mpelog_run run;
    struct slog_framer *framers[BANDS];
    struct slog_summary *summary;
    struct map threads;      /* struct kept_thread by timeline_key */
    struct map ranks, comms; /* whether each that is known or used has its row yet */
    uint64_t warnings[COUNTED_WARNINGS];
};

static bool *written_flag(struct builder *builder, struct map *map, int64_t id) {
    bool *is_written = map_insert(map, (uint64_t)id);
    if (!is_written)
        fail_memory(builder->error);
    return is_written;
}

/* True the first time for each id. */
static bool claim_row(struct builder *builder, struct map *map, int64_t id) {
    bool *is_written = written_flag(builder, map, id);
    if (!is_written || *is_written)
        return false;
    *is_written = true;
    return true;
}

/* `first` is the row of a thread that is not known yet. */
static struct kept_thread *thread_like(struct builder *builder, mpelog_thread first) {
    uint64_t key = timeline_key(first.rank, first.thread);
    struct kept_thread *thread = map_find(&builder->threads, key);
    if (thread)
        return thread;
    thread = map_insert(&builder->threads, key);
    if (!thread || !written_flag(builder, &builder->ranks, first.rank)) {
        fail_memory(builder->error);
        return NULL;
    }
    thread->row = first;
    thread->row.records = 0;
    return thread;
}

static bool takes_rank(const struct builder *builder, int32_t rank) {
    return filter_meets_ranks(builder->plan->filter, rank, rank);
}

static mpelog_thread within_run(const mpelog_run *run, mpelog_thread row) {
    row.start_ns = time_min(time_max(row.start_ns, run->start_ns), run->end_ns);
    row.end_ns = time_min(time_max(row.end_ns, run->start_ns), run->end_ns);
    return row;
}

static void read_threads(struct builder *builder) {
    mpelog_rows *rows = mpelog_rows_open(builder->plan->log, MPELOG_TABLE_THREAD);
    for (const mpelog_thread *row; (row = mpelog_rows_next(rows));)
        if (takes_rank(builder, row->rank))
            thread_like(builder, within_run(&builder->run, *row));
    mpelog_rows_close(rows);
}

static bool fit_into_thread(struct builder *builder, mpelog_record *record) {
    if (record->rank < 0)
        return false;
    struct kept_thread *thread = thread_like(builder, (mpelog_thread){.rank = record->rank,
                                                                      .thread = record->thread,
                                                                      .start_ns = record->start_ns,
                                                                      .end_ns = record->start_ns});
    if (!thread)
        return false;
    if (has_depth(record)) {
        uint32_t depth = nesting_depth(&thread->nesting, record);
        if (nesting_most_open(&thread->nesting) > LIMIT_DEPTH)
            return false;
        builder->plan->changed_depths += depth != record->depth;
        record->depth = depth;
        if (!nesting_add(&thread->nesting, record))
            return fail_memory(builder->error);
    }
    thread->row.records++;
    thread->row.start_ns = time_min(thread->row.start_ns, record->start_ns);
    thread->row.end_ns = time_max(thread->row.end_ns, record_own_end(record));
    return true;
}

static void put_record(struct builder *builder, const mpelog_record *record) {
    mpelog_run *run = &builder->run;
    uint64_t *kinds[KIND_COUNT] = {&run->states, &run->events, &run->messages, &run->counters};
    ++*kinds[record->kind];
    run->records++;
    count_warnings(builder->warnings, record);
    if (record->fields & MPELOG_HAS_COMM)
        written_flag(builder, &builder->comms, record->comm);
    struct slog_framer **framer =
        &builder->framers[record->rank < 0 ? 0 : (int64_t)record->rank * BANDS / run->ranks];
    if (!*framer)
        *framer = slog_framer_new(builder->plan->sink, 0, builder->error);
    if (*framer && slog_framer_add(*framer, record))
        slog_summary_add(builder->summary, record);
}

bool rebuild_add(struct rebuild *plan, const mpelog_record *found) {
    struct builder *builder = plan->builder;
    mpelog_record record = *found;
    if (record_fault(&builder->run, &record) ||
        !(is_unmatched_receive(&record) || fit_into_thread(builder, &record)))
        return false;
    put_record(builder, &record);
    plan->records++;
    return true;
}

static void end_records(struct builder *builder) {
    for (size_t band = 0; band < BANDS && !builder->error->failed; band++)
        if (builder->framers[band])
            slog_framer_end_tile(builder->framers[band]);
    if (!builder->error->failed)
        slog_summary_finish(builder->summary);
}

static bool is_recounted(const mpelog_warning *warning) {
    for (size_t kind = 0; kind < COUNTED_WARNINGS; kind++)
        if (strcmp(warning->key, counted_warnings[kind].key) == 0)
            return true;
    return false;
}

/* False for a row that is left out. */
static bool mend_row(struct builder *builder, enum mpelog_table table, union slog_row *row) {
    switch (table) {
    case MPELOG_TABLE_RANK:
        row->rank.caveats |= builder->plan->caveats;
        if (row->rank.clock_owner < 0 || row->rank.clock_owner >= builder->run.ranks)
            row->rank.clock_owner = row->rank.rank;
        return takes_rank(builder, row->rank.rank) &&
               claim_row(builder, &builder->ranks, row->rank.rank);
    case MPELOG_TABLE_SYNC:
        return takes_rank(builder, row->sync.rank);
    case MPELOG_TABLE_PENDING:
        return takes_rank(builder, row->pending.rank);
    case MPELOG_TABLE_SLOG_THREAD:
        return takes_rank(builder, row->slog_thread.rank);
    case MPELOG_TABLE_COMM:
        return members_are_ranks(&row->comm, builder->run.ranks) &&
               claim_row(builder, &builder->comms, row->comm.id);
    case MPELOG_TABLE_WARNING:
        return !is_recounted(&row->warning);
    default:
        return true;
    }
}

static struct slog_table *new_table(struct builder *builder, enum mpelog_table table) {
    return slog_table_new((enum slog_table_type)table, builder->plan->sink, builder->error);
}

/* The caller may add rows, and finishes the table. */
static struct slog_table *copy_table(struct builder *builder, enum mpelog_table table) {
    struct slog_table *copy = new_table(builder, table);
    mpelog_rows *rows = mpelog_rows_open(builder->plan->log, table);
    for (const void *found; (found = mpelog_rows_next(rows));) {
        union slog_row row;
        memcpy(&row, found, sizeof row);
        if (mend_row(builder, table, &row))
            slog_table_add(copy, &row);
    }
    mpelog_rows_close(rows);
    return copy;
}

static bool next_stand_in(struct builder *builder, struct map *map, size_t *position,
                          uint64_t *id) {
    for (const bool *is_written; (is_written = map_next(map, position, id));)
        if (!*is_written) {
            builder->plan->stand_ins++;
            return true;
        }
    return false;
}

static void write_ranks(struct builder *builder) {
    struct slog_table *table = copy_table(builder, MPELOG_TABLE_RANK);
    size_t position = 0;
    for (uint64_t rank; next_stand_in(builder, &builder->ranks, &position, &rank);)
        slog_table_add(table, &(mpelog_rank){.rank = (int32_t)rank,
                                             .clock_owner = (int32_t)rank,
                                             .host = "",
                                             .program = "",
                                             .clock = "unknown",
                                             .error_ns = -1,
                                             .status = MPELOG_STATUS_UNKNOWN,
                                             .caveats = builder->plan->caveats});
    slog_table_finish(table);
}

static void write_comms(struct builder *builder) {
    struct slog_table *table = copy_table(builder, MPELOG_TABLE_COMM);
    mpelog_range world = {0, 1, builder->run.ranks};
    size_t position = 0;
    for (uint64_t id; next_stand_in(builder, &builder->comms, &position, &id);) {
        bool has_members = id == 0 && builder->plan->knows_ranks && world.count > 0;
        slog_table_add(table, &(mpelog_comm){.id = (int64_t)id,
                                             .name = id == 0 ? "MPI_COMM_WORLD" : "lost",
                                             .ranges = &world,
                                             .range_count = has_members,
                                             .first_group_ranges = has_members});
    }
    slog_table_finish(table);
}

static void write_threads(struct builder *builder) {
    struct slog_table *table = new_table(builder, MPELOG_TABLE_THREAD);
    size_t position = 0;
    for (struct kept_thread *thread; (thread = map_next(&builder->threads, &position, NULL));)
        slog_table_add(table, &thread->row);
    slog_table_finish(table);
    builder->run.threads = builder->threads.count;
}

bool rebuild_warn(const struct rebuild *plan, const mpelog_warning *words, const uint64_t *counts,
                  size_t kinds) {
    struct slog_table *table = slog_table_new(SLOG_TABLE_WARNING, plan->sink, plan->error);
    for (size_t kind = 0; kind < kinds; kind++)
        if (counts[kind])
            slog_table_add(table,
                           &(mpelog_warning){words[kind].key, words[kind].text, counts[kind]});
    return slog_table_finish(table) && !plan->error->failed;
}

static void write_tables(struct builder *builder) {
    /* Not the SLOG-1 details, which belong to the records by their place. */
    static const enum mpelog_table copied[] = {
        MPELOG_TABLE_PROPERTY,    MPELOG_TABLE_NAME,         MPELOG_TABLE_SYNC,
        MPELOG_TABLE_PENDING,     MPELOG_TABLE_WARNING,      MPELOG_TABLE_SITE,
        MPELOG_TABLE_ATTRIBUTE,   MPELOG_TABLE_METADATA,     MPELOG_TABLE_SLOG_TYPE,
        MPELOG_TABLE_SLOG_THREAD, MPELOG_TABLE_SLOG_PREVIEW, MPELOG_TABLE_OMISSION};
    for (size_t index = 0; index < COUNT_OF(copied); index++)
        slog_table_finish(copy_table(builder, copied[index]));
    write_ranks(builder);
    write_comms(builder);
    write_threads(builder);
    rebuild_warn(builder->plan, counted_warnings, builder->warnings, COUNTED_WARNINGS);
    struct slog_table *table = new_table(builder, MPELOG_TABLE_RUN);
    slog_table_add(table, &builder->run);
    slog_table_finish(table);
}

static void free_builder(struct builder *builder) {
    for (size_t band = 0; band < BANDS; band++)
        slog_framer_free(builder->framers[band]);
    slog_summary_free(builder->summary);
    size_t position = 0;
    for (struct kept_thread *thread; (thread = map_next(&builder->threads, &position, NULL));)
        free(thread->nesting.open.items);
    map_free(&builder->threads);
    map_free(&builder->ranks);
    map_free(&builder->comms);
    free(builder);
}

/* The directories know the window, and the totals know ranks and names. */
static uint64_t guess_records(const struct rebuild *plan) {
    const struct filter *filter = plan->filter;
    uint64_t in_window = slog_records_load(plan->log, filter, UINT64_MAX).wanted, selected = 0;
    if (filter->ranks.count == 0 && filter->globs.count == 0)
        return in_window;
    mpelog_rows *rows = mpelog_rows_open(plan->log, MPELOG_TABLE_TOTAL);
    for (const mpelog_total *row; (row = mpelog_rows_next(rows));)
        if (filter_meets_ranks(filter, row->rank, row->rank) &&
            filter_takes_name(filter, mpelog_name_at(plan->log, row->name)))
            selected += row->records;
    mpelog_rows_close(rows);
    return selected < in_window ? selected : in_window;
}

bool rebuild_begin(struct rebuild *plan) {
    struct builder *builder = plan->builder = malloc(sizeof *builder);
    if (!builder)
        return fail_memory(plan->error);
    int32_t ranks = mpelog_run_of(plan->log)->ranks;
    struct slog_preview_plan preview = {.ranks = ranks,
                                        .start_ns = plan->start_ns,
                                        .end_ns = plan->end_ns,
                                        .records = plan->outside_records + guess_records(plan)};
    *builder = (struct builder){
        .plan = plan,
        .error = plan->error,
        .run = {.ranks = ranks, .start_ns = plan->start_ns, .end_ns = plan->end_ns},
        .summary = slog_summary_new(&preview, plan->sink, plan->error),
        .threads = MAP_OF(struct kept_thread),
        .ranks = MAP_OF(bool),
        .comms = MAP_OF(bool)};
    for (uint32_t id = 0; builder->summary && id < mpelog_name_count(plan->log); id++) {
        const mpelog_name *name = mpelog_name_at(plan->log, id);
        if (name)
            slog_summary_describe(builder->summary, name);
    }
    read_threads(builder);
    return true;
}

bool rebuild_finish(struct rebuild *plan) {
    end_records(plan->builder);
    if (!plan->error->failed)
        write_tables(plan->builder);
    free_builder(plan->builder);
    plan->builder = NULL;
    if (mpelog_error(plan->log))
        fail(plan->error, "%s", mpelog_error(plan->log));
    return !plan->error->failed;
}
