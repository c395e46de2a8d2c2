/* Whether a comparison shows the second run to be too slow, for `mpelog diff --fail-over`. */
#pragma once

#include "analysis/profile/comparison.h"

struct regression_check {
    double limit;             /* the share by which a time may grow, such as 0.05 */
    bool is_by_name;          /* it judges each compared state, in place of the run time */
    bool takes_outside;       /* and then the time outside MPI as well */
    const char *const *paths; /* of the two logs, for messages */
};

/* Fails `verdict` with the first reason if the check does not pass. */
void check_regression(const struct comparison *comparison, const struct regression_check *check,
                      struct error *verdict);
