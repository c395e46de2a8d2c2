#include "analysis/profile/inclusive_sums.h"

#include <stdlib.h>

struct summit {
    uint64_t turn;
    int64_t level;
};

/* The running sums of one key. */
struct ledger {
    uint64_t inclusive, measured_ns;
    uint64_t latest_sharer; /* the number of the run that last began to share in them */
    size_t sharers;
    /* The highest level since each sharer came, if no later one is as high. So they fall. */
    ARRAY_OF(struct summit) summits;
};

struct share {
    uint32_t ledger, cell;
    uint64_t inclusive, measured_ns; /* the ledger's at that time */
};

/* States of one name that nest or overlap. Open runs are chained in the order of their starts. */
struct name_run {
    uint64_t number, last_state; /* those of its first state, and of the one that ends last */
    int64_t start_ns, end_ns;
    uint32_t name;
    ARRAY_OF(struct share) shares;
    struct name_run *earlier, *later;
    struct name_run *forerunner; /* of the same name; it ends at the very time when this begins */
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
                             .shares = run->shares,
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
    run->forerunner = known;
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

static void note_highest_since(struct sum_cell *cell, const struct ledger *ledger, uint64_t turn) {
    size_t low = 0;
    for (size_t high = ledger->summits.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ledger->summits.items[middle].turn < turn)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ledger->summits.count)
        cell_note_highest(cell, ledger->summits.items[low].level);
}

static void settle(struct inclusive_sums *sums, struct name_run *run) {
    for (size_t index = 0; index < run->shares.count; index++) {
        const struct share *share = &run->shares.items[index];
        struct ledger *ledger = &sums->ledgers.items[share->ledger];
        struct sum_cell *cell = &sums->cells->cells.items[share->cell];
        cell->amounts[MEASURE_INCLUSIVE] += ledger->inclusive - share->inclusive;
        cell->amounts[MEASURE_MEASURED] += ledger->measured_ns - share->measured_ns;
        note_highest_since(cell, ledger, run->number);
        if (--ledger->sharers == 0)
            ledger->summits.count = 0;
    }
    run->shares.count = 0;
}

void inclusive_sums_end(struct inclusive_sums *sums, const struct active_state *state) {
    struct name_run **link = map_find(&sums->runs_by_name, state->name);
    while (link && *link && (*link)->last_state != state->number)
        link = &(*link)->forerunner;
    struct name_run *run = link ? *link : NULL;
    if (!run)
        return;
    settle(sums, run);
    *link = run->forerunner;
    *(run->later ? &run->later->earlier : &sums->latest) = run->earlier;
    if (run->earlier)
        run->earlier->later = run->later;
    run->earlier = sums->spare;
    sums->spare = run;
}

static struct ledger *ledger_of(struct inclusive_sums *sums, uint64_t key) {
    if (sums->recent_ledger && sums->recent_key == key)
        return &sums->ledgers.items[sums->recent_ledger - 1];
    sums->ledger_numbers.value_size = sizeof(uint32_t);
    uint32_t *number = map_insert(&sums->ledger_numbers, key);
    if (number && !*number && ARRAY_PUSH(sums->ledgers, (struct ledger){0}))
        *number = (uint32_t)sums->ledgers.count;
    sums->recent_key = key;
    sums->recent_ledger = number ? *number : 0;
    return sums->recent_ledger ? &sums->ledgers.items[*number - 1] : NULL;
}

static bool admit_sharers(struct inclusive_sums *sums, struct ledger *ledger, uint64_t key,
                          int64_t since_ns) {
    uint64_t known = ledger->latest_sharer;
    for (struct name_run *run = sums->latest; run && run->number > known; run = run->earlier) {
        if (run->start_ns > since_ns)
            continue;
        uint32_t row = rank_sums_row(sums->cells, key + ((uint64_t)run->name << sums->name_shift));
        struct share share = {(uint32_t)(ledger - sums->ledgers.items),
                              rank_sums_cell(sums->cells, row, sums->rank), ledger->inclusive,
                              ledger->measured_ns};
        if (share.cell == NO_SUM || !ARRAY_PUSH(run->shares, share))
            return false;
        ledger->sharers++;
        if (run->number > ledger->latest_sharer)
            ledger->latest_sharer = run->number;
    }
    return true;
}

static bool add_summit(struct ledger *ledger, int64_t level) {
    while (ledger->summits.count && ledger->summits.items[ledger->summits.count - 1].level <= level)
        ledger->summits.count--;
    return (ledger->summits.count &&
            ledger->summits.items[ledger->summits.count - 1].turn == ledger->latest_sharer) ||
           ARRAY_PUSH(ledger->summits, (struct summit){ledger->latest_sharer, level});
}

void inclusive_sums_add(struct inclusive_sums *sums, uint64_t key, int64_t since_ns,
                        struct inclusive_amounts amounts) {
    if (!sums->latest)
        return;
    struct ledger *ledger = ledger_of(sums, key);
    if (!ledger || !admit_sharers(sums, ledger, key, since_ns) ||
        (sums->has_highest && !add_summit(ledger, amounts.highest))) {
        fail_memory(sums->cells->error);
        return;
    }
    ledger->inclusive += amounts.inclusive;
    ledger->measured_ns += amounts.measured_ns;
}

static void free_runs(struct name_run *run) {
    for (struct name_run *next; run; run = next) {
        next = run->earlier;
        free(run->shares.items);
        free(run);
    }
}

void inclusive_sums_free(struct inclusive_sums *sums) {
    free_runs(sums->latest);
    free_runs(sums->spare);
    for (size_t index = 0; index < sums->ledgers.count; index++)
        free(sums->ledgers.items[index].summits.items);
    free(sums->ledgers.items);
    map_free(&sums->runs_by_name);
    map_free(&sums->ledger_numbers);
}
