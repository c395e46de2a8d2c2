/* Reads a table a section at a time, and checks each row. mpelog.h declares the functions for whole
 * tables; these two are for single layers of the preview. */
#ifndef SLOG_TABLES_ROWS_H
#define SLOG_TABLES_ROWS_H

#include "model/filter.h"
#include "slog/preview/layers.h"

/* Sets a bit for each grain that a scope has. */
void slog_preview_grains(const mpelog_file *file, uint32_t grains[LAYER_SCOPES]);
/* Like mpelog_rows_open. It skips the sections that do not meet the filter, which may be NULL and
 * must outlive the rows. */
mpelog_rows *slog_rows_of_layer(mpelog_file *file, uint8_t layer, const struct filter *filter);

#endif
