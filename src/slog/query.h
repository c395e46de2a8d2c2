/* Queries for code that already has a filter. */
#pragma once

#include "model/filter.h"

/* Like mpelog_query_open, narrowed to a copy of the filter. */
mpelog_query *slog_query_filtered(mpelog_file *file, const struct filter *filter);
/* Makes a short window quicker. It may then miss a record that runs backwards without being
 * ambiguous, which only a log that fails `mpelog check` has. */
void slog_query_trust_flags(mpelog_query *query);
