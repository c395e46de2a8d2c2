/* Checks every byte of a log against its checksums, and its records against its invariants. */
#ifndef INTEGRITY_CHECK_CHECK_H
#define INTEGRITY_CHECK_CHECK_H

#include "base/error.h"
#include "mpelog.h"

enum { CHECK_SHOWN_PROBLEMS = 20, CHECK_PROBLEM_SIZE = 256 };

struct check_report {
    uint64_t sections, records;
    uint64_t problem_count; /* broken invariants, of which the first few are spelled out */
    char problems[CHECK_SHOWN_PROBLEMS][CHECK_PROBLEM_SIZE];
};

/* Returns false if the log could not be read to its end; `error` then says why. */
bool check_log(mpelog_file *log, struct check_report *report, struct error *error);

#endif
