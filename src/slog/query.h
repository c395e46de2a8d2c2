/* Queries for code that already has a filter. */
#ifndef SLOG_QUERY_H
#define SLOG_QUERY_H

#include "model/filter.h"

/* Like mpelog_query_open, narrowed to a copy of the filter. */
mpelog_query *slog_query_filtered(mpelog_file *file, const struct filter *filter);

#endif
