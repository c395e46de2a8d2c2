/* A table of sums, with a row for each key. The ranks are read a few at a time. Each has a cell of
 * its own in a row while it is read, and is then folded into the row's least, mean and most. */
#pragma once

#include "analysis/context/record_keys.h"
#include "analysis/profile/profile.h"

enum { MOST_SUM_ROWS = 1 << 20, MOST_SUM_CELLS = 1 << 22, RECENT_SUM_ROWS = 256 };

#define NO_SUM UINT32_MAX

struct sum_row {
    uint64_t key;
    bool is_used;             /* by any rank */
    uint32_t ranks;           /* of its spreads; 0 for all that have a log */
    uint32_t recent_cell;     /* a guess that spares a look-up, as are the recent rows */
    struct profile_row total; /* with no kind and no name */
};

/* One rank's part of a row. */
struct sum_cell {
    uint32_t row;
    int32_t rank;
    uint64_t records, amounts[MEASURE_COUNT];
    uint64_t stamp; /* the user's own */
};

static inline void cell_add(struct sum_cell *cell, mpelog_total more) {
    cell->records += more.records;
    cell->amounts[MEASURE_CALLS] += more.calls;
    cell->amounts[MEASURE_INCLUSIVE] += (uint64_t)more.inclusive_ns;
    cell->amounts[MEASURE_EXCLUSIVE] += (uint64_t)more.exclusive_ns;
    cell->amounts[MEASURE_BYTES] += more.bytes;
}

struct rank_sums {
    struct error *error;
    const struct map *logged;
    ARRAY_OF(struct sum_row) rows;
    ARRAY_OF(struct sum_cell) cells;
    struct map row_numbers, cell_numbers;
    uint32_t recent_rows[RECENT_SUM_ROWS];
};

struct rank_sums rank_sums_new(const struct map *logged, struct error *error);
/* All three give an index or NO_SUM. The last two make what is missing, or set the error. */
uint32_t rank_sums_find_row(struct rank_sums *sums, uint64_t key);
uint32_t rank_sums_row(struct rank_sums *sums, uint64_t key);
/* Takes NO_SUM. */
uint32_t rank_sums_cell(struct rank_sums *sums, uint32_t row, int32_t rank);
/* Moves the cells into their rows. Their ranks must not come again. */
void rank_sums_end_ranks(struct rank_sums *sums);
void rank_sums_finish(struct rank_sums *sums);
/* The same, for rows whose key has a group in the bits from `group_shift` up. */
void rank_sums_finish_groups(struct rank_sums *sums, const struct criteria *criteria,
                             const struct groups *groups, int group_shift);
void rank_sums_free(struct rank_sums *sums);
