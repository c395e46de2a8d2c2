#include "analysis/profile/rank_sums.h"

#include <stdlib.h>

struct rank_sums rank_sums_new(const struct map *logged, struct error *error) {
    return (struct rank_sums){.error = error,
                              .logged = logged,
                              .row_numbers = MAP_OF(uint32_t),
                              .cell_numbers = MAP_OF(uint32_t)};
}

/* The maps hold an index plus one, so that a new entry's 0 gives NO_SUM. */
static uint32_t index_in(const uint32_t *number) {
    return number ? *number - 1 : NO_SUM;
}

uint32_t rank_sums_find_row(struct rank_sums *sums, uint64_t key) {
    uint32_t *recent = &sums->recent_rows[(key * 0x9e3779b97f4a7c15U >> 32) % RECENT_SUM_ROWS];
    if (*recent >= sums->rows.count || sums->rows.items[*recent].key != key)
        *recent = index_in(map_find(&sums->row_numbers, key));
    return *recent;
}

static void refuse_size(struct rank_sums *sums, size_t count, size_t limit) {
    if (count < limit)
        fail_memory(sums->error);
    else
        fail(sums->error,
             "the answer needs more than %zu sums at once; ask for less, as with "
             "--where, --ranks, --from and --until",
             limit);
}

uint32_t rank_sums_row(struct rank_sums *sums, uint64_t key) {
    uint32_t known = rank_sums_find_row(sums, key);
    if (known != NO_SUM)
        return known;
    uint32_t *number = map_insert(&sums->row_numbers, key);
    if (number && !*number && sums->rows.count < MOST_SUM_ROWS &&
        ARRAY_PUSH(sums->rows, (struct sum_row){.key = key}))
        *number = (uint32_t)sums->rows.count;
    if (index_in(number) == NO_SUM)
        refuse_size(sums, sums->rows.count, MOST_SUM_ROWS);
    return index_in(number);
}

uint32_t rank_sums_cell(struct rank_sums *sums, uint32_t row, int32_t rank) {
    if (row == NO_SUM)
        return NO_SUM;
    uint32_t *recent = &sums->rows.items[row].recent_cell;
    if (*recent < sums->cells.count && sums->cells.items[*recent].row == row &&
        sums->cells.items[*recent].rank == rank)
        return *recent;
    uint32_t *number = map_insert(&sums->cell_numbers, (uint64_t)(uint32_t)rank << 32 | row);
    if (number && !*number && sums->cells.count < MOST_SUM_CELLS &&
        ARRAY_PUSH(sums->cells, (struct sum_cell){.row = row, .rank = rank}))
        *number = (uint32_t)sums->cells.count;
    if (index_in(number) == NO_SUM)
        refuse_size(sums, sums->cells.count, MOST_SUM_CELLS);
    return *recent = index_in(number);
}

void rank_sums_end_ranks(struct rank_sums *sums) {
    for (size_t index = 0; index < sums->cells.count; index++) {
        const struct sum_cell *cell = &sums->cells.items[index];
        struct sum_row *row = &sums->rows.items[cell->row];
        profile_row_add(&row->total, cell->records, cell->amounts,
                        map_find(sums->logged, (uint64_t)cell->rank));
        row->is_used = true;
    }
    sums->cells.count = 0;
    map_free(&sums->cell_numbers);
}

void rank_sums_finish(struct rank_sums *sums) {
    for (size_t index = 0; index < sums->rows.count; index++) {
        struct sum_row *row = &sums->rows.items[index];
        profile_row_finish(&row->total, row->ranks ? row->ranks : (uint32_t)sums->logged->count);
    }
    ARRAY_FREE(sums->cells);
}

void rank_sums_finish_groups(struct rank_sums *sums, const struct criteria *criteria,
                             const struct groups *groups, int group_shift) {
    struct group_ranks ranks = group_ranks_new(criteria, groups, sums->logged, sums->error);
    for (size_t index = 0; index < sums->rows.count; index++) {
        struct sum_row *row = &sums->rows.items[index];
        row->ranks =
            group_ranks_of(&ranks, (uint32_t)(row->key >> group_shift), criteria->by_count);
    }
    map_free(&ranks.by_host);
    rank_sums_finish(sums);
}

void rank_sums_free(struct rank_sums *sums) {
    free(sums->rows.items);
    free(sums->cells.items);
    map_free(&sums->row_numbers);
    map_free(&sums->cell_numbers);
}
