/* What changed from one run to another. It reads the totals and the two ends of each log, and is
 * given their profiles of functions. */
#pragma once

#include "analysis/lacks.h"
#include "analysis/profile/functions.h"
#include "base/units.h"

enum { BEFORE, AFTER, SIDES };

struct compared_run {
    mpelog_file *log;
    const struct function_profile *functions; /* NULL for a log with no samples */
    uint32_t ranks;                           /* the selected ones that have a log */
    int64_t working_ns; /* from the first end of MPI_Init to the last start of MPI_Finalize */
    uint64_t messages, message_bytes;
    bool is_cut_short; /* a rank is missing or did not finish */
    bool has_gaps;
    bool has_init, has_finalize; /* else the log's own start or end stands in */
    struct lacks lacks;          /* of all its ranks */
};

/* One state's figures, as means over the ranks, so that runs of any two sizes compare. A
 * function has the family of samples, and their number in place of calls. */
struct change {
    const char *name; /* lasts as long as both logs are open */
    uint32_t family;
    bool is_present[SIDES];
    bool is_left_out[SIDES]; /* so that its absence there says nothing */
    double measures[SIDES][MEASURE_COUNT];
    uint64_t most_ns[SIDES]; /* of time_in */
};

typedef ARRAY_OF(struct change) change_list;

struct comparison {
    struct compared_run runs[SIDES];
    change_list changes;   /* the largest change in time first */
    change_list functions; /* likewise; without MPI's, which are among the states */
    struct change outside; /* present if the filter takes it */
    /* The logs were set to hold the same calls, and both were paused or neither. */
    bool is_like_for_like;
};

static inline bool is_function_change(const struct change *change) {
    return change->family == MPELOG_FAMILY_SAMPLE;
}

/* A function goes by its exclusive time, or else every caller of a slower one would be slower. */
static inline enum measure time_measure(const struct change *change) {
    return is_function_change(change) ? MEASURE_EXCLUSIVE : MEASURE_INCLUSIVE;
}

static inline double time_in(const struct change *change, int side) {
    return change->measures[side][time_measure(change)];
}

static inline double change_in_ns(const struct change *change) {
    return time_in(change, AFTER) - time_in(change, BEFORE);
}

static inline bool compares_functions(const struct comparison *comparison) {
    return comparison->runs[BEFORE].functions && comparison->runs[AFTER].functions;
}

/* Through no choice of the run's settings, so that any figure may be too small. */
static inline bool has_lost_records(const struct compared_run *run) {
    return run->lacks.kinds & (LACKS_ANY_RECORD | LACKS_RANKS);
}

/* Whether both run times are whole, and are measured between the same calls. */
bool has_comparable_run_times(const struct comparison *comparison);
/* Whether both logs hold all of the state, so that the change in its time means something. */
bool has_comparable_times(const struct comparison *comparison, const struct change *change);
/* Sets is_left_out, from is_present. */
void mark_left_out(const struct comparison *comparison, struct change *change);
struct label mean_time_label(double ns);

/* The caller sets the two logs and their functions. Free the comparison after a failure too; that
 * leaves them open. */
bool compare_runs(struct comparison *comparison, const struct filter *filter, struct error *error);
void comparison_free(struct comparison *comparison);
