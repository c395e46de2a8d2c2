/* How a program scales. In come the logs of runs on different numbers of ranks, each with its
 * profile of functions and its report of waits. Out go the speed-up and the POP model's figures for
 * each run, and the time of each function, call and region in all of them.
 *
 * Each run is compared with the smallest, by profile/comparison.h, which also says what cannot be
 * compared. Such a figure is NAN. doc/reference/scaling.md has the definitions. */
#pragma once

#include "analysis/profile/comparison.h"
#include "analysis/waits/report.h"

struct scaled_run {
    /* The caller's, which must outlast the result: */
    const char *path;
    mpelog_file *log;
    struct function_profile functions;
    struct wait_report *report;

    int32_t ranks;
    int64_t ns;
    double speedup, ideal_speedup, computation_scaling, global_efficiency;
};

/* A time in one run, as the mean over the ranks. */
struct scaled_time {
    double ns;
    double samples; /* behind a function's time */
    bool is_set;
};

struct scaled_part {
    const char *name;
    const char *kind;          /* "function", "call", "region" or "outside" */
    struct scaled_time *times; /* by run */
    double excess_ns;          /* over the ideal, in the last run */
    size_t stops_at;           /* the run from which on it does not scale, or 0 */
};

struct scaling {
    bool is_weak; /* each rank has the same work in all runs; else each run has */
    ARRAY_OF(struct scaled_run) runs; /* two or more; they get sorted by their ranks */
    ARRAY_OF(struct scaled_part)
    parts;                   /* those that stop scaling first, the largest excess first */
    bool compares_functions; /* the first and the last run have samples */
};

static inline bool is_function_part(const struct scaled_part *part) {
    return strcmp(part->kind, "function") == 0;
}

bool scaling_find(struct scaling *scaling, struct error *error);
/* Frees the parts, and leaves the runs to the caller. */
void scaling_free_parts(struct scaling *scaling);
