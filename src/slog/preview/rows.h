/* Reads the preview a layer at a time. */
#ifndef SLOG_PREVIEW_ROWS_H
#define SLOG_PREVIEW_ROWS_H

#include "model/filter.h"
#include "slog/preview/layers.h"

/* Sets a bit for each grain that a scope has. */
void slog_preview_grains(const mpelog_file *file, uint32_t grains[LAYER_SCOPES]);
/* Like mpelog_rows_open. It skips the sections that do not meet the filter, which may be NULL and
 * must outlive the rows. */
mpelog_rows *slog_rows_of_layer(mpelog_file *file, uint8_t layer, const struct filter *filter);

#endif
