#include "slog/tables/columns.h"

#include "model/limits.h"

#include <stdlib.h>

uint64_t slog_column_number(const struct slog_column *column, const void *row) {
    const uint8_t *field = (const uint8_t *)row + column->offset;
    if (column->size == 8)
        return *(const uint64_t *)field;
    if (column->size == 1)
        return *field;
    if (column->type == SLOG_SIGNED)
        return (uint64_t)(int64_t) * (const int32_t *)field;
    return *(const uint32_t *)field;
}

const char *slog_column_text(const struct slog_column *column, const void *row) {
    return *(const char *const *)((const char *)row + column->offset);
}

static void encode_ranges(struct bytes *content, const mpelog_comm *comm) {
    bytes_varint(content, comm->range_count);
    for (size_t index = 0; index < comm->range_count; index++) {
        bytes_signed(content, comm->ranges[index].first);
        bytes_signed(content, comm->ranges[index].stride);
        bytes_signed(content, comm->ranges[index].count);
    }
}

bool slog_row_encode(struct slog_row_encoder *encoder, const void *row, struct error *error) {
    for (size_t id = 0; id < encoder->schema->column_count; id++) {
        const struct slog_column *column = &encoder->schema->columns[id];
        struct column_encoder *out = &encoder->columns[id];
        if (column->type == SLOG_TEXT) {
            struct span text = span_of(slog_column_text(column, row));
            if (text.size > LIMIT_TEXT_SIZE)
                return fail(error, "a text of %zu bytes is past the limit of %d", text.size,
                            LIMIT_TEXT_SIZE);
            bytes_append(&out->content, text.data, text.size + 1);
            out->used |= text.size > 0;
        } else if (column->type == SLOG_RANGES) {
            encode_ranges(&out->content, row);
            out->used = true;
        } else {
            uint64_t number = slog_column_number(column, row);
            bytes_signed(&out->content, (int64_t)(number - out->previous));
            out->previous = number;
            out->used |= number != 0;
        }
    }
    encoder->rows++;
    return true;
}

size_t slog_row_encoder_size(const struct slog_row_encoder *encoder) {
    size_t size = 0;
    for (size_t id = 0; id < encoder->schema->column_count; id++)
        size += encoder->columns[id].content.size;
    return size;
}

void slog_row_encoder_emit(struct slog_row_encoder *encoder, struct slog_section_encoder *output) {
    slog_section_begin(output, encoder->rows);
    for (uint32_t id = 0; id < encoder->schema->column_count; id++) {
        struct column_encoder *column = &encoder->columns[id];
        if (column->used)
            slog_section_add_column(output, id, false, &column->content);
        column->content.size = 0;
        column->previous = 0;
        column->used = false;
    }
    encoder->rows = 0;
}

void slog_row_encoder_free(struct slog_row_encoder *encoder) {
    for (size_t id = 0; id < SLOG_MOST_SCHEMA_COLUMNS; id++)
        bytes_free(&encoder->columns[id].content);
}

void slog_row_decoder_reset(struct slog_row_decoder *decoder, const struct slog_schema *schema,
                            struct slog_body *body) {
    decoder->schema = schema;
    decoder->columns = body->columns;
    memset(decoder->previous, 0, sizeof decoder->previous);
}

static bool decode_text(struct cursor *in, const char **text) {
    *text = "";
    if (!in->at)
        return true;
    size_t size = strnlen((const char *)in->at, cursor_left(in));
    *text = (const char *)cursor_take(in, size + 1);
    return *text && size <= LIMIT_TEXT_SIZE;
}

static bool decode_int32(struct cursor *in, int32_t *number) {
    int64_t wide = cursor_signed(in);
    *number = (int32_t)wide;
    return *number == wide;
}

static bool decode_ranges(struct slog_row_decoder *decoder, struct cursor *in, mpelog_comm *comm) {
    uint64_t count = in->at ? cursor_varint(in) : 0;
    if (count > cursor_left(in) / 3 || !ARRAY_RESERVE(decoder->ranges, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        mpelog_range *range = &decoder->ranges.items[index];
        if (!decode_int32(in, &range->first) || !decode_int32(in, &range->stride) ||
            !decode_int32(in, &range->count))
            return false;
    }
    comm->ranges = decoder->ranges.items;
    comm->range_count = count;
    return true;
}

/* Rows that lie `stride` bytes apart. */
struct row_array {
    char *first;
    size_t stride, count;
};

/* It is inlined for each size. False if a number is missing, or does not fit the field. */
__attribute__((always_inline)) static inline bool decode_numbers(const struct slog_column *column,
                                                                 size_t size, struct cursor *in,
                                                                 uint64_t *previous,
                                                                 struct row_array rows) {
    uint64_t number = *previous, widest = 0;
    uint64_t shift = size == 4 && column->type == SLOG_SIGNED ? UINT64_C(1) << 31 : 0;
    const uint8_t *at = in->at, *end = in->end;
    char *field = rows.first + column->offset;
    for (size_t left = rows.count; left > 0; left--, field += rows.stride) {
        if (at && at < end && *at < 0x80) {
            number += (uint64_t)unzigzag(*at++);
        } else if (at) {
            in->at = at;
            number += (uint64_t)cursor_signed(in);
            at = in->at;
        }
        widest |= number + shift;
        memcpy(field, &number, size);
    }
    in->at = at;
    *previous = number;
    return !in->overrun && (size == 8 || widest >> 8 * size == 0);
}

__attribute__((always_inline)) static inline const char *
decode_rows(struct slog_row_decoder *decoder, struct row_array rows) {
    const struct slog_column *column = decoder->schema->columns;
    struct cursor *in = decoder->columns;
    uint64_t *number = decoder->previous;
    for (const uint64_t *end = number + decoder->schema->column_count; number < end;
         column++, in++, number++) {
        bool good = true;
        if (column->type == SLOG_TEXT)
            for (size_t at = 0; good && at < rows.count; at++)
                good = decode_text(in, (void *)(rows.first + at * rows.stride + column->offset));
        else if (column->type == SLOG_RANGES)
            good = decode_ranges(decoder, in, (void *)rows.first) && !in->overrun;
        else if (column->size == 8)
            good = decode_numbers(column, 8, in, number, rows);
        else if (column->size == 4)
            good = decode_numbers(column, 4, in, number, rows);
        else
            good = decode_numbers(column, 1, in, number, rows);
        if (!good)
            return column->name;
    }
    return NULL;
}

const char *slog_row_decode(struct slog_row_decoder *decoder, void *row) {
    return decode_rows(decoder, (struct row_array){row, 0, 1});
}

const char *slog_rows_decode(struct slog_row_decoder *decoder, void *first, size_t stride,
                             size_t count) {
    return decode_rows(decoder, (struct row_array){first, stride, count});
}

void slog_row_decoder_free(struct slog_row_decoder *decoder) {
    free(decoder->ranges.items);
}
