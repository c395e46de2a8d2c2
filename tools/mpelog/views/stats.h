/* The three forms of mpelog stats. Each runs its analysis, and shows the result as text or JSON. */
#ifndef MPELOG_VIEWS_STATS_H
#define MPELOG_VIEWS_STATS_H

#include "analysis/lacks.h"
#include "analysis/profile/breakdown.h"
#include "tools/mpelog/cli/command.h"

/* Each returns a bit for each condition of the question that any value met. */
typedef uint32_t stats_form(struct request *request, const struct breakdown_request *asked,
                            const struct lacks *lacks);
stats_form stats_of_names, stats_of_paths, stats_of_traffic;

#endif
