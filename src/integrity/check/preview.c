/* Each layer of the preview must lie on its grid, and add up to the records of its groups. */
#include "integrity/check/checker.h"
#include "slog/preview/layers.h"
#include "slog/tables/rows.h"

#include <inttypes.h>

enum { EXCLUSIVE, EVENTS, READINGS, AMOUNTS };

struct sum {
    uint64_t stated[AMOUNTS], found[AMOUNTS];
};

static struct sum *sum_of(struct checker *checker, struct map *sums, int32_t rank, uint32_t name) {
    struct sum *sum = allocated(map_insert(sums, rank_name_key(rank, name)), checker->error);
    return sum;
}

static const char *row_fault(const struct checker *checker, const mpelog_share *row, int layer) {
    int64_t width = grain_width(row->grain), size = scope_ranks(row->scope);
    if (layer_of(row->scope, row->grain) != layer)
        return "is in a section of another layer";
    if (row->start_ns % width || row->width_ns % width ||
        (!is_thread_scope(row->scope) && row->width_ns != width))
        return "is off its grid";
    if (row->first_rank % size ||
        row->last_rank != time_min(row->first_rank + size, mpelog_run_of(checker->log)->ranks) - 1)
        return "has ranks that are no group of its scope";
    if (is_thread_scope(row->scope) &&
        !map_find(&checker->threads, timeline_key(row->first_rank, row->thread)))
        return "belongs to no row of the thread table";
    return row->least > row->most ? "has a least reading above its most" : NULL;
}

static void add_stated(struct checker *checker, struct map *sums, int layer, bool checks_rows) {
    mpelog_rows *rows = slog_rows_of_layer(checker->log, (uint8_t)layer, NULL);
    for (const mpelog_share *row; (row = mpelog_rows_next(rows));) {
        const char *fault = checks_rows ? row_fault(checker, row, layer) : NULL;
        if (fault)
            check_problem(checker, "the preview's bin at %" PRId64 " ns %s", row->start_ns, fault);
        struct sum *sum = sum_of(checker, sums, row->first_rank, row->name);
        if (!sum)
            break;
        sum->stated[EXCLUSIVE] += (uint64_t)row->exclusive_ns;
        sum->stated[EVENTS] += row->events;
        sum->stated[READINGS] += row->readings;
    }
    mpelog_rows_close(rows);
}

static void add_found(struct checker *checker, struct map *sums, uint32_t scope) {
    for (size_t index = 0; index < checker->tally.totals.count; index++) {
        const mpelog_total *total = &checker->tally.totals.items[index];
        if (total->kind == MPELOG_MESSAGE)
            continue;
        struct sum *sum = sum_of(checker, sums, total->rank & -scope_ranks(scope), total->name);
        if (!sum)
            break;
        const uint64_t *samples =
            map_find(&checker->samples, rank_name_key(total->rank, total->name));
        if (total->kind == MPELOG_STATE)
            sum->found[EXCLUSIVE] += (uint64_t)total->exclusive_ns;
        else if (total->kind == MPELOG_EVENT)
            sum->found[EVENTS] += total->records - (samples ? *samples : 0);
        else
            sum->found[READINGS] += total->records;
    }
}

/* The threads' bins of one grain are complete with the finest bins that are coarser. */
static void check_layer(struct checker *checker, uint32_t scope, uint32_t grain) {
    static const char *const words[AMOUNTS] = {"exclusive_ns", "events", "readings"};
    struct map sums = MAP_OF(struct sum);
    add_stated(checker, &sums, layer_of(scope, grain), true);
    for (uint32_t coarser = grain; is_thread_scope(scope) && coarser < LAYER_GRAINS; coarser++)
        add_stated(checker, &sums, layer_of(MPELOG_SCOPE_THREAD_FINEST, coarser), coarser == grain);
    add_found(checker, &sums, scope);
    size_t position = 0;
    uint64_t key;
    for (const struct sum *sum; (sum = map_next(&sums, &position, &key));)
        for (int amount = 0; amount < AMOUNTS; amount++)
            if (sum->stated[amount] != sum->found[amount])
                check_problem(checker,
                              "the preview of %.60s from rank %d gives %s as %" PRIu64
                              ", but the records make it %" PRIu64,
                              mpelog_name_at(checker->log, (uint32_t)key)->text,
                              (int32_t)(key >> 32), words[amount], sum->stated[amount],
                              sum->found[amount]);
    map_free(&sums);
}

bool check_preview(struct checker *checker) {
    uint32_t grains[LAYER_SCOPES];
    slog_preview_grains(checker->log, grains);
    if (grains[MPELOG_SCOPE_JOB] == 0)
        grains[MPELOG_SCOPE_JOB] = 1;
    grains[MPELOG_SCOPE_THREAD] |= grains[MPELOG_SCOPE_THREAD_FINEST];
    for (uint32_t scope = 0; scope <= MPELOG_SCOPE_THREAD; scope++)
        for (uint32_t grain = 0; grain < LAYER_GRAINS && check_goes_on(checker); grain++)
            if (grains[scope] >> grain & 1)
                check_layer(checker, scope, grain);
    return check_goes_on(checker);
}
