/* What a log lacks, for the commands that show totals. */
#ifndef MPELOG_VIEWS_LACKS_TEXT_H
#define MPELOG_VIEWS_LACKS_TEXT_H

#include "analysis/lacks.h"
#include "tools/mpelog/cli/command.h"

/* A line for each lack on standard output, each of which starts with `heading`. */
void print_lacks(const char *heading, const struct lacks *lacks);
/* The same on standard error, for a command whose output has no place for it. */
void remark_on_lacks(struct request *request);

#endif
