/* Makes a section out of columns, deflates it, and hands it to a sink. */
#ifndef SLOG_PACKER_H
#define SLOG_PACKER_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "slog/format.h"
#include "slog/sink.h"

/* Starts as zeros but for the first two fields, and keeps its memory from section to section. */
struct slog_packer {
    struct slog_sink sink;
    struct error *error;
    struct bytes body, section;
    ARRAY_OF(size_t) cuts;
    struct z_stream_s *stream;
};

void slog_packer_begin(struct slog_packer *packer, uint64_t item_count);
/* Returns where the content lies in the body. */
size_t slog_packer_column(struct slog_packer *packer, uint32_t id, bool required,
                          const struct bytes *content);
/* Says that from here on the body is noise, with no repeats worth a search, and that its spread
 * of values changes here. Offsets come in rising order. */
void slog_packer_cut(struct slog_packer *packer, size_t offset);
/* Takes the type, level, scale, required flag, rows and bounds from `header`. */
bool slog_packer_put(struct slog_packer *packer, struct slog_section header);
void slog_packer_free(struct slog_packer *packer);

#endif
