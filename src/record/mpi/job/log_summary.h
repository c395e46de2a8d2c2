/* Which ranks have a log and where, so that one rank can speak for all. */
#pragma once

#include "base/error.h"
#include "mpi_transport/network.h"

#include <limits.h>

struct log_summary {
    int logged, failed, first_failed;
    struct error first_error;
    bool has_more_directories;
    /* Each ends with a NUL, and an empty one ends the list. */
    char directories[PATH_MAX + 1];
};

/* Collective, unless `network` is NULL. `directory` is empty on a rank that has no log. */
void log_summary_gather(struct log_summary *summary, struct network *network, int rank,
                        const char *directory, const struct error *error);
/* Says that the failed ranks "are not logged", or whatever `fate` is, and why. */
void tell_failed_ranks(const struct log_summary *summary, int ranks, const char *fate);
/* Says `reason`, and the command that merges the rank logs into `output`. */
void suggest_offline_merge(const struct log_summary *summary, const char *reason,
                           const char *output);
