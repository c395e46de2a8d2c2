/* Cuts a stream of records into compressed frames, and keeps long records in frames apart. */
#ifndef SLOG_FRAMES_FRAMER_H
#define SLOG_FRAMES_FRAMER_H

#include "base/error.h"
#include "mpelog.h"
#include "slog/sink.h"

enum { SLOG_FRAME_RECORDS = 8192 };

struct slog_framer;

struct slog_framer *slog_framer_new(struct slog_sink sink, uint32_t frame_records,
                                    struct error *error);
/* Copies a record. A tile's records come in the order of queries, from any of its timelines. */
bool slog_framer_add(struct slog_framer *framer, const mpelog_record *record);
/* Writes what is held. The next record starts a new tile, at any time. */
bool slog_framer_end_tile(struct slog_framer *framer);
void slog_framer_free(struct slog_framer *framer);

#endif
