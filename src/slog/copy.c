#include "slog/copy.h"

#include "slog/tables/rows.h"
#include "slog/walk.h"

/* The directories know the window, and the totals know ranks and names. */
static uint64_t guess_records(mpelog_file *log, const struct filter *filter) {
    uint64_t in_window = slog_estimate_records(log, filter, UINT64_MAX).wanted, selected = 0;
    if (filter->ranks.count == 0 && filter->globs.count == 0)
        return in_window;
    FOR_EACH_ROW(mpelog_total, row, log, MPELOG_TABLE_TOTAL)
        if (filter_meets_ranks(filter, row->rank, row->rank) &&
            filter_takes_name(filter, mpelog_name_at(log, row->name)))
            selected += row->records;
    return selected < in_window ? selected : in_window;
}

static bool is_counted_anew(const mpelog_warning *warning) {
    for (size_t kind = 0; kind < COUNTED_WARNINGS; kind++)
        if (strcmp(warning->key, counted_warnings[kind].key) == 0)
            return true;
    return false;
}

static bool keeps_row(const struct filter *filter, enum mpelog_table table, const void *row) {
    if (slog_table_schema((int)table)->begins_with_rank)
        return filter_meets_ranks(filter, *(const int32_t *)row, *(const int32_t *)row);
    if (table == MPELOG_TABLE_PLACEMENT) {
        const mpelog_placement *placement = row;
        return filter_meets_ranks(filter, placement->rank, placement->last_rank);
    }
    return table != MPELOG_TABLE_WARNING || !is_counted_anew(row);
}

static void copy_rank(struct slog_builder *builder, mpelog_rank row) {
    row.caveats |= builder->caveats;
    if (row.clock_owner < 0 || row.clock_owner >= builder->plan.ranks)
        row.clock_owner = row.rank;
    slog_builder_add_row(builder, MPELOG_TABLE_RANK, &row);
}

static void copy_thread(struct slog_builder *builder, mpelog_thread row) {
    const struct slog_plan *plan = &builder->plan;
    row.start_ns = time_min(time_max(row.start_ns, plan->start_ns), plan->end_ns);
    row.end_ns = time_min(time_max(row.end_ns, plan->start_ns), plan->end_ns);
    slog_builder_thread(builder, row);
}

static void copy_table(struct slog_builder *builder, mpelog_file *log, const struct filter *filter,
                       enum mpelog_table table) {
    FOR_EACH_ROW(void, row, log, table) {
        if (!keeps_row(filter, table, row))
            continue;
        if (table == MPELOG_TABLE_RANK)
            copy_rank(builder, *(const mpelog_rank *)row);
        else if (table == MPELOG_TABLE_THREAD)
            copy_thread(builder, *(const mpelog_thread *)row);
        else
            slog_builder_add_row(builder, table, row);
    }
}

void slog_copy_start(struct slog_builder *builder, mpelog_file *log, const struct filter *filter,
                     struct slog_plan plan, struct slog_sink sink, struct error *error) {
    /* Not the SLOG-1 details, which belong to the records by their place. */
    static const enum mpelog_table tables[] = {
        MPELOG_TABLE_THREAD,       MPELOG_TABLE_PROPERTY,  MPELOG_TABLE_NAME,
        MPELOG_TABLE_SYNC,         MPELOG_TABLE_PENDING,   MPELOG_TABLE_WARNING,
        MPELOG_TABLE_SITE,         MPELOG_TABLE_SYMBOL,    MPELOG_TABLE_ATTRIBUTE,
        MPELOG_TABLE_METADATA,     MPELOG_TABLE_SLOG_TYPE, MPELOG_TABLE_SLOG_THREAD,
        MPELOG_TABLE_SLOG_PREVIEW, MPELOG_TABLE_OMISSION,  MPELOG_TABLE_SOURCE_NOTE,
        MPELOG_TABLE_PLACEMENT};
    plan.ranks = mpelog_run_of(log)->ranks;
    plan.records = guess_records(log, filter);
    slog_builder_start(builder, &plan, sink, error);
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        copy_table(builder, log, filter, tables[index]);
}

void slog_copy_finish(struct slog_builder *builder, mpelog_file *log, const struct filter *filter) {
    copy_table(builder, log, filter, MPELOG_TABLE_RANK);
    copy_table(builder, log, filter, MPELOG_TABLE_COMM);
    if (mpelog_error(log))
        fail(builder->error, "%s", mpelog_error(log));
    slog_builder_finish(builder);
}
