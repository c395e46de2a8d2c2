/* The flat profile of functions, from the samples of the stack.
 *
 * A stack ends at its outermost MPI function, so all that MPI does inside counts for the call. An
 * inlined function counts as itself, unless it is from a system header. The compiler's copies and
 * parts of a function, such as "solve._omp_fn.0", count as that function. */
#pragma once

#include "analysis/profile/breakdown.h"

/* Later functions are added up as "(others)". */
enum { MOST_FUNCTION_ROWS = 200000 };

struct function_row {
    /* In full; see short_names.h. Code with no name goes by its module, as "(libm.so.6)". */
    const char *name;
    bool is_mpi;
    uint32_t group;
    uint64_t samples;        /* that end in it */
    struct spread exclusive; /* their CPU time */
    struct spread inclusive; /* that of the samples which have it anywhere on their stack */
};

struct function_profile {
    uint32_t ranks;                     /* the selected ones that have a log */
    ARRAY_OF(struct function_row) rows; /* by group, then the most exclusive time first */
    uint64_t cpu_ns;                    /* of all selected samples, whatever the filter's names */
    uint64_t unresolved_ns;             /* the part of that in binaries which were not found */
    struct groups groups;
    uint32_t conditions_met;
    struct text_set names;
};

bool log_has_samples(const mpelog_file *log);

/* Reads every record of the filter's window and ranks, unless the log has no samples. The filter's
 * names select functions, and the criteria may be NULL. Free the result after a failure too. */
bool function_profile_read(mpelog_file *log, const struct breakdown_request *request,
                           struct function_profile *profile, struct error *error);
void function_profile_free(struct function_profile *profile);
