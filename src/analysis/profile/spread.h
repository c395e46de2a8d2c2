/* How an amount is spread over the ranks. */
#ifndef ANALYSIS_PROFILE_SPREAD_H
#define ANALYSIS_PROFILE_SPREAD_H

#include "base/error.h"
#include "base/map.h"
#include "model/filter.h"

/* Least, mean and most are over the selected ranks that have a log, with 0 for a rank that never
 * used the name. The sum also has the unmatched receives from any other sender. A change of a
 * counter may be negative: cast it to int64_t. */
struct spread {
    uint64_t sum, least, most;
    double mean;
};

/* A set of the selected ranks that have a log. Free it. */
struct map logged_ranks(mpelog_file *log, const struct filter *filter, struct error *error);

/* Adds one rank's whole amount, after those of `earlier_ranks` logged ranks. */
void spread_add(struct spread *spread, uint64_t amount, bool is_logged, uint32_t earlier_ranks);
/* `added_ranks` of all `ranks` logged ones have had an amount. */
void spread_finish(struct spread *spread, uint32_t added_ranks, uint32_t ranks);

#endif
