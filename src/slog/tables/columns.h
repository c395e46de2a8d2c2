/* Turns rows into columns and back. A number is stored as its change since the previous row, a
 * text with its terminator, and a column of nothing but 0 or "" not at all. */
#pragma once

#include "slog/section_encoder.h"
#include "slog/tables/schema.h"

/* A row's value in a column. A signed number is widened with its sign. */
uint64_t slog_column_number(const struct slog_column *column, const void *row);
const char *slog_column_text(const struct slog_column *column, const void *row);

/* Starts as zeros but for the schema. */
struct slog_row_encoder {
    const struct slog_schema *schema;
    size_t rows;
    struct column_encoder {
        struct bytes content;
        uint64_t previous;
        bool used;
    } columns[SLOG_MOST_SCHEMA_COLUMNS];
};

/* Fails only for a text past the limit; slog_section_put reports a lack of memory. */
bool slog_row_encode(struct slog_row_encoder *encoder, const void *row, struct error *error);
size_t slog_row_encoder_size(const struct slog_row_encoder *encoder);
/* Begins a section with the rows so far, and forgets them. */
void slog_row_encoder_emit(struct slog_row_encoder *encoder, struct slog_section_encoder *output);
void slog_row_encoder_free(struct slog_row_encoder *encoder);

/* An inflated body, split up. A column that is absent has no `at`. */
struct slog_body {
    struct bytes bytes;
    uint64_t item_count;
    struct cursor columns[SLOG_KNOWN_COLUMNS];
};

/* Starts as zeros, and is reset for each body. */
struct slog_row_decoder {
    const struct slog_schema *schema;
    struct cursor *columns;
    uint64_t previous[SLOG_MOST_SCHEMA_COLUMNS];
    ARRAY_OF(mpelog_range) ranges;
};

void slog_row_decoder_reset(struct slog_row_decoder *decoder, const struct slog_schema *schema,
                            struct slog_body *body);
/* Fills the schema's fields, with texts that point into the body. Returns NULL, or the name of a
 * column that cannot be read. */
const char *slog_row_decode(struct slog_row_decoder *decoder, void *row);
/* The same for several rows that have no ranges, column by column, which is quicker. */
const char *slog_rows_decode(struct slog_row_decoder *decoder, void *first, size_t stride,
                             size_t count);
void slog_row_decoder_free(struct slog_row_decoder *decoder);
