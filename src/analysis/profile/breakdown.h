/* A profile for each group of the criteria, with what samples and counters add to it. */
#pragma once

#include "analysis/context/criteria.h"
#include "analysis/context/groups.h"
#include "analysis/profile/profile.h"
#include "analysis/symbols/symbols.h"

/* No new group is begun after this many rows. */
enum { BREAKDOWN_FULL_ROWS = 200000 };

/* In place of a state's name: all the time between a thread's first and last readings. */
#define WHOLE_THREADS UINT32_MAX

struct breakdown_row {
    /* Its name may be OUTSIDE_NAME. Of samples, MEASURE_INCLUSIVE is the CPU time that they stand
     * for. */
    struct profile_row row;
    uint32_t group;
};

/* The change between two readings counts for the states that hold all the time between them. */
struct counter_change {
    uint32_t group, counter, state;
    struct spread inclusive, exclusive; /* the latter is for the innermost such region */
    uint64_t measured_ns, state_ns;     /* the time between those readings, and the state's */
    struct spread highest;              /* of those readings, on each rank */
    bool is_level; /* the counter is a peak, or has fallen: it is no running total */
};

struct breakdown {
    uint32_t ranks;                          /* the selected ones that have a log */
    ARRAY_OF(struct breakdown_row) rows;     /* by kind, group, then largest first */
    ARRAY_OF(struct counter_change) changes; /* by counter, group, then largest first */
    struct groups groups;
    uint64_t thread_ns;      /* the base of shares; see thread_lifetimes.h */
    uint32_t conditions_met; /* a bit for each condition that any value met */
};

struct breakdown_request {
    const struct filter *filter;
    const struct criteria *criteria;
    struct symbols *symbols;
};

/* It reads the log's totals alone if they are enough. Groups of sites are ranked by size, and not
 * kept together. Free the result after a failure too. */
bool breakdown_read(mpelog_file *log, const struct breakdown_request *request,
                    struct breakdown *breakdown, struct error *error);
void breakdown_free(struct breakdown *breakdown);
