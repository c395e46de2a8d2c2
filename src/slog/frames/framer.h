/* Cuts a stream of records into compressed frames.
 *
 * A query reads each frame whose times meet its window, so one long state would make a whole frame
 * of short ones look long. Records that last longer than their frame's span therefore move to a
 * frame of the next duration class, which covers more time with as many records. */
#pragma once

#include "base/error.h"
#include "mpelog.h"
#include "slog/sink.h"

enum { SLOG_FRAME_RECORDS = 8192 };

struct slog_framer;

struct slog_framer *slog_framer_new(struct slog_sink sink, uint32_t frame_records,
                                    struct error *error);
/* Makes each tile one frame, whatever the lengths of its records. The caller keeps tiles within the
 * limits of a section. */
void slog_framer_keep_tiles_whole(struct slog_framer *framer);
/* Copies a record. A tile's records come in the order of queries, from any of its timelines. */
bool slog_framer_add(struct slog_framer *framer, const mpelog_record *record);
/* Writes what is held. The next record starts a new tile, at any time. */
bool slog_framer_end_tile(struct slog_framer *framer);
void slog_framer_free(struct slog_framer *framer);
