/* Gives amounts to every name that a thread has open, in time that does not grow with their number.
 *
 * An amount is added once, to the running sum of its key, such as a group. A name notes that sum
 * as its baseline when it first shares in it, and takes the difference when its last state ends. */
#pragma once

#include "analysis/context/active_states.h"
#include "analysis/profile/rank_sums.h"

/* Where a cell keeps the time between the readings of a counter, and the highest of them. */
enum { MEASURE_MEASURED = MEASURE_CALLS, MEASURE_HIGHEST = MEASURE_BYTES };

struct inclusive_amounts {
    uint64_t inclusive, measured_ns;
    int64_t highest;
};

/* Starts as zeros, but for the first four members. */
struct inclusive_sums {
    struct rank_sums *cells;
    int32_t rank;
    unsigned name_shift; /* a name's row has the key plus the name shifted by this */
    bool has_highest;

    struct map runs_by_name, sum_numbers;
    ARRAY_OF(struct running_sum) running_sums;
    uint64_t recent_key;
    uint32_t recent_sum; /* that key's index plus one, or 0 */
    struct name_run *latest, *spare;
};

/* Every state that begins must end. Failures go to the error of the cells. */
void inclusive_sums_begin(struct inclusive_sums *sums, const struct active_state *state);
void inclusive_sums_end(struct inclusive_sums *sums, const struct active_state *state);
/* Until when the name is open, or INT64_MIN. */
int64_t inclusive_sums_until(const struct inclusive_sums *sums, uint32_t name);
/* For the names that have been open since `since_ns`, which must not fall from call to call. */
void inclusive_sums_add(struct inclusive_sums *sums, uint64_t key, int64_t since_ns,
                        struct inclusive_amounts amounts);
void inclusive_sums_free(struct inclusive_sums *sums);

void cell_note_highest(struct sum_cell *cell, int64_t level);
