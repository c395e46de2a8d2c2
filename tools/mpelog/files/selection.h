/* Holds --name and --ranks against the logs that a command reads. */
#pragma once

#include "base/rank_list.h"
#include "tools/mpelog/cli/command.h"

/* A value of --name that equals or matches a name stays as it is. Any other is taken as a list of
 * the words that MPE_INCLUDE takes. Call it before the filter is used. */
void resolve_names(struct request *request, mpelog_file *const *logs, size_t count);
/* Those of the filter's ranks, or of all if it is NULL, that have no row in the log's table. */
struct rank_list missing_ranks(mpelog_file *log, const struct filter *filter);
/* Tells of each name and rank that was asked for and is not there. The logs are those of the
 * operands. Call it after the command's work, since a tree has labels that are no names. */
void remark_on_selection(const struct request *request, mpelog_file *const *logs, size_t count);
