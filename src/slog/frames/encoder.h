/* Encodes a batch of records as one frame. It groups them by signature (format.h), writes each
 * signature once, and stores of each record only its times and the numbers that vary. */
#pragma once

#include "base/error.h"
#include "slog/frames/batch.h"
#include "slog/sink.h"

struct slog_frame_encoder;

struct slog_frame_encoder *slog_frame_encoder_new(struct slog_sink sink, struct error *error);
/* Takes 1 to SLOG_MOST_ITEMS records in order of start, and the bounds of their times. */
bool slog_frame_encode(struct slog_frame_encoder *encoder, const struct slog_batch *batch,
                       uint8_t duration_class, int64_t earliest_ns, int64_t latest_ns);
void slog_frame_encoder_free(struct slog_frame_encoder *encoder);
