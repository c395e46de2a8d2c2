/* What the analysis of waits is asked. */
#pragma once

#include "model/filter.h"

enum { MOST_CHANGES = 64 };

/* The work of a region, a rank or a function takes `factor` times as long. */
struct what_if {
    const char *target; /* the name of a region or, failing that, "rank 3", "3" or a function */
    double factor;
};

/* The directory alone asks for the whole run. */
struct wait_request {
    const char *scratch_directory;
    const struct filter *filter; /* its window and ranks; may be NULL */
    const struct what_if *changes;
    size_t change_count;
    /* May be NULL. It is called many times a second with the share done, from 0 to 1, and cancels
     * the work by returning false. */
    bool (*keeps_going)(void *context, double done);
    void *context;
};
