#include "analysis/profile/inclusive_sums.h"

#include <stdlib.h>

struct peak {
    uint64_t sharer;
    int64_t level;
};

/* The running sums of one key. */
struct running_sum {
    uint64_t inclusive, measured_ns;
    uint64_t latest_sharer; /* the number of the run that last began to share in them */
    size_t sharers;
    /* The highest level of a counter since each sharer came. One that a later peak reaches is
     * dropped, so the levels fall from first to last. */
    ARRAY_OF(struct peak) peaks;
};

struct baseline {
    uint32_t sum, cell;
    uint64_t inclusive, measured_ns; /* the running sum's when the run began to share in it */
};

/* States of one name that nest or overlap. Open runs are chained in the order of their starts. */
struct name_run {
    uint64_t number, last_state; /* those of its first state, and of the one that ends last */
    int64_t start_ns, end_ns;
    uint32_t name;
    ARRAY_OF(struct baseline) baselines;
    struct name_run *earlier, *later;
    struct name_run *touching; /* of the same name; it ends at the very time when this begins */
};

static struct name_run *new_run(struct inclusive_sums *sums, const struct active_state *state) {
    struct name_run *run = sums->spare ? sums->spare : calloc(1, sizeof *run);
    if (!run)
        return NULL;
    sums->spare = run->earlier;
    *run = (struct name_run){.number = state->number,
                             .last_state = state->number,
                             .start_ns = state->start_ns,
                             .end_ns = state->end_ns,
                             .name = state->name,
                             .baselines = run->baselines,
                             .earlier = sums->latest};
    if (sums->latest)
        sums->latest->later = run;
    return sums->latest = run;
}

void inclusive_sums_begin(struct inclusive_sums *sums, const struct active_state *state) {
    sums->runs_by_name.value_size = sizeof(struct name_run *);
    struct name_run **kept = map_insert(&sums->runs_by_name, state->name);
    struct name_run *known = kept ? *kept : NULL;
    if (known && known->end_ns > state->start_ns) {
        if (known->end_ns < state->end_ns)
            known->last_state = state->number;
        known->end_ns = time_max(known->end_ns, state->end_ns);
        return;
    }
    struct name_run *run = kept ? new_run(sums, state) : NULL;
    if (!run) {
        fail_memory(sums->cells->error);
        return;
    }
    run->touching = known;
    *kept = run;
}

int64_t inclusive_sums_until(const struct inclusive_sums *sums, uint32_t name) {
    struct name_run **kept = map_find(&sums->runs_by_name, name);
    return kept && *kept ? (*kept)->end_ns : INT64_MIN;
}

void cell_note_highest(struct sum_cell *cell, int64_t level) {
    if (cell->records++ == 0 || level > (int64_t)cell->amounts[MEASURE_HIGHEST])
        cell->amounts[MEASURE_HIGHEST] = (uint64_t)level;
}

static void note_highest_since(struct sum_cell *cell, const struct running_sum *sum,
                               uint64_t sharer) {
    size_t low = LOWER_BOUND(sum->peaks.count, at, sum->peaks.items[at].sharer < sharer);
    if (low < sum->peaks.count)
        cell_note_highest(cell, sum->peaks.items[low].level);
}

static void take_differences(struct inclusive_sums *sums, struct name_run *run) {
    for (size_t index = 0; index < run->baselines.count; index++) {
        const struct baseline *baseline = &run->baselines.items[index];
        struct running_sum *sum = &sums->running_sums.items[baseline->sum];
        struct sum_cell *cell = &sums->cells->cells.items[baseline->cell];
        cell->amounts[MEASURE_INCLUSIVE] += sum->inclusive - baseline->inclusive;
        cell->amounts[MEASURE_MEASURED] += sum->measured_ns - baseline->measured_ns;
        note_highest_since(cell, sum, run->number);
        if (--sum->sharers == 0)
            sum->peaks.count = 0;
    }
    run->baselines.count = 0;
}

void inclusive_sums_end(struct inclusive_sums *sums, const struct active_state *state) {
    struct name_run **link = map_find(&sums->runs_by_name, state->name);
    while (link && *link && (*link)->last_state != state->number)
        link = &(*link)->touching;
    struct name_run *run = link ? *link : NULL;
    if (!run)
        return;
    take_differences(sums, run);
    *link = run->touching;
    *(run->later ? &run->later->earlier : &sums->latest) = run->earlier;
    if (run->earlier)
        run->earlier->later = run->later;
    run->earlier = sums->spare;
    sums->spare = run;
}

static struct running_sum *running_sum_of(struct inclusive_sums *sums, uint64_t key) {
    if (sums->recent_sum && sums->recent_key == key)
        return &sums->running_sums.items[sums->recent_sum - 1];
    sums->sum_numbers.value_size = sizeof(uint32_t);
    uint32_t *number = map_insert(&sums->sum_numbers, key);
    if (number && !*number && ARRAY_PUSH(sums->running_sums, (struct running_sum){0}))
        *number = (uint32_t)sums->running_sums.count;
    sums->recent_key = key;
    sums->recent_sum = number ? *number : 0;
    return sums->recent_sum ? &sums->running_sums.items[*number - 1] : NULL;
}

static bool admit_sharers(struct inclusive_sums *sums, struct running_sum *sum, uint64_t key,
                          int64_t since_ns) {
    uint64_t known = sum->latest_sharer;
    for (struct name_run *run = sums->latest; run && run->number > known; run = run->earlier) {
        if (run->start_ns > since_ns)
            continue;
        uint32_t row = rank_sums_row(sums->cells, key + ((uint64_t)run->name << sums->name_shift));
        struct baseline baseline = {(uint32_t)(sum - sums->running_sums.items),
                                    rank_sums_cell(sums->cells, row, sums->rank), sum->inclusive,
                                    sum->measured_ns};
        if (baseline.cell == NO_SUM || !ARRAY_PUSH(run->baselines, baseline))
            return false;
        sum->sharers++;
        if (run->number > sum->latest_sharer)
            sum->latest_sharer = run->number;
    }
    return true;
}

static bool add_peak(struct running_sum *sum, int64_t level) {
    while (sum->peaks.count && ARRAY_LAST(sum->peaks).level <= level)
        sum->peaks.count--;
    return (sum->peaks.count && ARRAY_LAST(sum->peaks).sharer == sum->latest_sharer) ||
           ARRAY_PUSH(sum->peaks, (struct peak){sum->latest_sharer, level});
}

void inclusive_sums_add(struct inclusive_sums *sums, uint64_t key, int64_t since_ns,
                        struct inclusive_amounts amounts) {
    if (!sums->latest)
        return;
    struct running_sum *sum = running_sum_of(sums, key);
    if (!sum || !admit_sharers(sums, sum, key, since_ns) ||
        (sums->has_highest && !add_peak(sum, amounts.highest))) {
        fail_memory(sums->cells->error);
        return;
    }
    sum->inclusive += amounts.inclusive;
    sum->measured_ns += amounts.measured_ns;
}

static void free_runs(struct name_run *run) {
    for (struct name_run *next; run; run = next) {
        next = run->earlier;
        free(run->baselines.items);
        free(run);
    }
}

void inclusive_sums_free(struct inclusive_sums *sums) {
    free_runs(sums->latest);
    free_runs(sums->spare);
    for (size_t index = 0; index < sums->running_sums.count; index++)
        free(sums->running_sums.items[index].peaks.items);
    free(sums->running_sums.items);
    map_free(&sums->runs_by_name);
    map_free(&sums->sum_numbers);
}
