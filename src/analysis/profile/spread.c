#include "analysis/profile/spread.h"

#include "model/record.h"

struct map logged_ranks(mpelog_file *log, const struct filter *filter, struct error *error) {
    struct map logged = {0};
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_RANK);
    for (const mpelog_rank *row; (row = mpelog_rows_next(rows));)
        if (filter_meets_ranks(filter, row->rank, row->rank) &&
            !map_insert(&logged, (uint64_t)row->rank))
            fail_memory(error);
    mpelog_rows_close(rows);
    return logged;
}

static void widen(struct spread *spread, int64_t amount) {
    spread->least = (uint64_t)time_min((int64_t)spread->least, amount);
    spread->most = (uint64_t)time_max((int64_t)spread->most, amount);
}

/* `mean` holds a sum until spread_finish. */
void spread_add(struct spread *spread, uint64_t amount, bool is_logged, uint32_t earlier_ranks) {
    spread->sum += amount;
    if (!is_logged)
        return;
    spread->mean += (double)(int64_t)amount;
    if (earlier_ranks == 0)
        spread->least = spread->most = amount;
    widen(spread, (int64_t)amount);
}

void spread_finish(struct spread *spread, uint32_t added_ranks, uint32_t ranks) {
    spread->mean /= ranks ? ranks : 1;
    if (added_ranks < ranks)
        widen(spread, 0);
}
