/* Reads the records of a frame one by one, straight from its inflated bytes. */
#pragma once

#include "model/filter.h"
#include "slog/file.h"

struct slog_frame_decoder;

struct slog_frame_decoder *slog_frame_decoder_new(mpelog_file *file);
/* Starts on a frame. `wanted_names` has a flag for each name, in place of the filter's globs;
 * NULL takes all. */
bool slog_frame_load(struct slog_frame_decoder *decoder, const struct slog_entry *entry,
                     const struct filter *filter, const bool *wanted_names);
/* Skips what starts after the window, unless an ambiguous message may run back into it. */
void slog_frame_stop_at_window(struct slog_frame_decoder *decoder);
/* The next record that passes the filter, which lasts until the next call. NULL at the end of the
 * frame, and after a failure. */
const mpelog_record *slog_frame_next(struct slog_frame_decoder *decoder);
void slog_frame_decoder_free(struct slog_frame_decoder *decoder);
