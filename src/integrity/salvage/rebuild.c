/* Writes the records that are left, and counts those that are not. */
#include "slog/rebuild.h"
#include "integrity/salvage/stages.h"

static bool stops_too_early(const struct salvage *salvage, const mpelog_record *record) {
    if (record->kind != MPELOG_STATE || !(record->flags & MPELOG_OPEN))
        return false;
    const int64_t *latest = map_find(&salvage->latest_times, (uint64_t)record->rank);
    return latest && record->end_ns < *latest;
}

/* A record that breaks the rules under a good checksum comes from a faulty writer, and is lost. */
static void write_records(const struct salvage *salvage, struct rebuild *plan) {
    mpelog_query *query = mpelog_query_open(plan->log);
    for (const mpelog_record *record; !plan->error->failed && (record = mpelog_query_next(query));)
        if (!stops_too_early(salvage, record))
            rebuild_add(plan, record);
    mpelog_query_close(query);
}

static void count_lost_records(const struct salvage *salvage, uint64_t kept) {
    uint64_t expected = salvage->found_records;
    if (salvage->knows_records && salvage->stated_records > expected)
        expected = salvage->stated_records;
    salvage->report->records = kept;
    salvage->report->losses[SALVAGE_LOST_RECORDS] = expected - kept;
    salvage->report->losses[SALVAGE_UNCOUNTED_LOSSES] = !salvage->knows_records;
}

bool salvage_rebuild(struct salvage *salvage, mpelog_file *interim, struct slog_sink output) {
    struct filter everything = filter_everything();
    struct rebuild plan = {.log = interim,
                           .filter = &everything,
                           .sink = output,
                           .error = salvage->error,
                           .start_ns = mpelog_run_of(interim)->start_ns,
                           .end_ns = mpelog_run_of(interim)->end_ns,
                           .knows_ranks = salvage->knows_ranks};
    if (!rebuild_begin(&plan))
        return false;
    write_records(salvage, &plan);
    count_lost_records(salvage, plan.records);
    uint64_t *losses = salvage->report->losses;
    /* Nothing tells whose records the lost ones were. */
    if (losses[SALVAGE_LOST_RECORDS] || losses[SALVAGE_UNCOUNTED_LOSSES])
        plan.caveats = MPELOG_HAS_GAPS;
    if (!rebuild_finish(&plan))
        return false;
    losses[SALVAGE_CHANGED_DEPTHS] += plan.changed_depths;
    losses[SALVAGE_STAND_INS] += plan.stand_ins;
    return rebuild_warn(&plan, salvage_warnings, losses, SALVAGE_LOSSES);
}
