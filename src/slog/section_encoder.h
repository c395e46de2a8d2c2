/* Makes a section out of columns, deflates it, and hands it to a sink. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "slog/format.h"
#include "slog/sink.h"

/* Starts as zeros but for the first two fields, and keeps its memory from section to section. */
struct slog_section_encoder {
    struct slog_sink sink;
    struct error *error;
    struct bytes body, section;
    ARRAY_OF(size_t) block_starts;
    struct z_stream_s *stream;
};

void slog_section_begin(struct slog_section_encoder *encoder, uint64_t item_count);
/* Returns where the content lies in the body. */
size_t slog_section_add_column(struct slog_section_encoder *encoder, uint32_t id, bool required,
                               const struct bytes *content);
/* Starts a new deflate block at `offset`, with a Huffman code of its own and no search for repeats.
 * That suits measured times, which never repeat. Offsets come in rising order. */
void slog_section_mark_noise(struct slog_section_encoder *encoder, size_t offset);
/* Takes the type, level, scale, required flag, rows and bounds from `header`. */
bool slog_section_put(struct slog_section_encoder *encoder, struct slog_section header);
void slog_section_encoder_free(struct slog_section_encoder *encoder);
