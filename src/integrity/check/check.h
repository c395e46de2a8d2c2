/* Checks every byte of a log against its checksums, and all that the log states against its
 * records. In comes an open log, and out goes a list of problems.
 *
 * check.c verifies the sections and reads the tables. records.c then tests each record against the
 * rules of model/rules.h, and adds the records up anew. sums.c compares those sums with the log's
 * counts, totals and traffic, and preview.c with each layer of its preview. */
#pragma once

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
