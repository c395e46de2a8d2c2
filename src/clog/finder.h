/* Finds the rank logs in and below some directories, and sorts them into runs. */
#pragma once

#include "base/text_set.h"
#include "clog/spool.h"

struct clog_log {
    struct clog_identity identity;
    const char *directory, *program, *output;
    int64_t process_id, launcher, started_ns;
    uint64_t host_hash, size;
    bool is_named; /* it lies in one of the places, and not beside them */
};

struct clog_run {
    ARRAY_OF(struct clog_log) logs; /* by rank, and at least one */
    int64_t started_ns;
    const char *program, *output;
};

struct clog_runs {
    ARRAY_OF(struct clog_run) runs; /* oldest first */
    struct text_set texts;          /* those that logs and runs point to */
    uint64_t unreadable_count;      /* of logs that do not say whose they are */
    char first_unreadable[PATH_MAX];
};

/* Each place is a spool directory, or has them one or two levels below it. The spool of a
 * rank that ran alone brings in those of its run that lie beside it. */
bool clog_find_runs(struct clog_runs *found, const char *const *places, size_t count,
                    struct error *error);
void clog_runs_free(struct clog_runs *found);
/* NULL if that rank's log is missing. */
const struct clog_log *clog_run_log(const struct clog_run *run, uint32_t rank);

/* Reads the rank out of "rank-N.clog". */
bool clog_is_log_name(const char *name, uint32_t *rank);
