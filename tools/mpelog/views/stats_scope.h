/* What all forms of mpelog stats say about the window, and about what the log lacks. */
#ifndef MPELOG_VIEWS_STATS_SCOPE_H
#define MPELOG_VIEWS_STATS_SCOPE_H

#include "analysis/lacks.h"
#include "tools/mpelog/cli/command.h"
#include "json/json.h"

/* Both begin the output. */
void print_stats_scope(const struct request *request, uint32_t ranks, const struct lacks *lacks);
struct json *begin_stats_document(const struct request *request, const struct lacks *lacks);
/* Explains the row of the time outside MPI, where that may hold calls. */
void print_outside_caveat(const struct lacks *lacks);

#endif
