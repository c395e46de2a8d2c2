#include "analysis/placement.h"

#include "analysis/log_error.h"
#include "model/record.h"
#include "slog/tables/rows.h"

#include <math.h>

static int compare_rows(const void *left_item, const void *right_item) {
    const mpelog_placement *left = left_item, *right = right_item;
    int by_case = (*right->key >= 'a') - (*left->key >= 'a');
    int by_key = by_case ? by_case : strcmp(left->key, right->key);
    return by_key ? by_key : THREE_WAY(left->rank, right->rank);
}

bool placement_read(mpelog_file *log, struct placement *placement, struct error *error) {
    *placement = (struct placement){0};
    int32_t ranks = mpelog_run_of(log)->ranks;
    FOR_EACH_ROW(mpelog_placement, row, log, MPELOG_TABLE_PLACEMENT) {
        mpelog_placement kept = {row->rank, row->last_rank < ranks ? row->last_rank : ranks - 1,
                                 text_set_keep(&placement->texts, row->key),
                                 text_set_keep(&placement->texts, row->value)};
        bool has_ranks = kept.rank >= 0 && kept.rank <= kept.last_rank;
        if (!kept.key || !kept.value || (has_ranks && !ARRAY_PUSH(placement->rows, kept)))
            fail_memory(error);
    }
    ARRAY_SORT(placement->rows, compare_rows);
    return log_was_read(log, error);
}

void placement_free(struct placement *placement) {
    ARRAY_FREE(placement->rows);
    text_set_free(&placement->texts);
}

const char *placement_text(const struct placement *placement, int32_t rank, const char *key) {
    const mpelog_placement *rows = placement->rows.items, wanted = {.rank = rank, .key = key};
    size_t after = LOWER_BOUND(placement->rows.count, at, compare_rows(&rows[at], &wanted) <= 0);
    const mpelog_placement *row = after > 0 ? &rows[after - 1] : NULL;
    return row && rank <= row->last_rank && strcmp(row->key, key) == 0 ? row->value : NULL;
}

double placement_number(const struct placement *placement, int32_t rank, const char *key) {
    const char *text = placement_text(placement, rank, key);
    double number = text ? strtod(text, NULL) : 0;
    return isfinite(number) && number > 0 ? number : 0;
}
