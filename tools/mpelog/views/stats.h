/* The three forms of mpelog stats. Each runs its analysis, and shows the result as text or JSON. */
#pragma once

#include "analysis/profile/breakdown.h"
#include "tools/mpelog/cli/command.h"
#include "tools/mpelog/cli/output.h"

/* Each returns a bit for each condition of the question that any value met. */
typedef uint32_t stats_form(struct request *request, const struct breakdown_request *asked,
                            const struct lacks *lacks);
stats_form stats_of_names, stats_of_paths, stats_of_traffic;

/* stats_scope.c: both begin the output with the window, and with what the log lacks. */
void print_stats_scope(const struct request *request, uint32_t ranks, const struct lacks *lacks);
struct json *begin_stats_document(const struct request *request, const struct lacks *lacks);
/* Explains the row of the time outside MPI, where that may hold calls. */
void print_outside_caveat(const struct lacks *lacks);
