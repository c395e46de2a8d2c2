#include "slog/section_encoder.h"

#include "slog/section.h"
#include "slog/tables/schema.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    /* Below this, setting up zlib costs more time than the bytes saved are worth. */
    LEAST_DEFLATED_SIZE = 512,
    /* A deflate block's own Huffman code takes some 60 bytes and 10 microseconds. */
    LEAST_BLOCK_SIZE = 1024,
    DEFLATE_MEMORY_LEVEL = 8
};

void slog_section_begin(struct slog_section_encoder *encoder, uint64_t item_count) {
    encoder->body.size = 0;
    encoder->block_starts.count = 0;
    bytes_varint(&encoder->body, item_count);
}

size_t slog_section_add_column(struct slog_section_encoder *encoder, uint32_t id, bool required,
                               const struct bytes *content) {
    bytes_varint(&encoder->body, (uint64_t)id * 2 + required);
    bytes_varint(&encoder->body, content->size);
    size_t offset = encoder->body.size;
    bytes_append(&encoder->body, content->data, content->size);
    encoder->body.failed |= content->failed;
    return offset;
}

void slog_section_mark_noise(struct slog_section_encoder *encoder, size_t offset) {
    size_t count = encoder->block_starts.count;
    if (count && offset < encoder->block_starts.items[count - 1] + LEAST_BLOCK_SIZE)
        return;
    if (!ARRAY_PUSH(encoder->block_starts, offset))
        encoder->body.failed = true;
}

static z_stream *fresh_stream(struct slog_section_encoder *encoder) {
    if (encoder->stream)
        return deflateReset(encoder->stream) == Z_OK ? encoder->stream : NULL;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                               Z_DEFAULT_STRATEGY) == Z_OK)
        return encoder->stream = stream;
    free(stream);
    return NULL;
}

/* Returns the deflated size, or 0 if the body is better stored as it is. */
static size_t deflate_body(struct slog_section_encoder *encoder, uint8_t *out) {
    z_stream *stream = encoder->body.size < LEAST_DEFLATED_SIZE ? NULL : fresh_stream(encoder);
    if (!stream)
        return 0;
    stream->next_out = out;
    stream->avail_out = (uInt)encoder->body.size - 1;
    stream->next_in = encoder->body.data;
    stream->avail_in = 0;
    int status = Z_OK;
    for (size_t block = 0; block <= encoder->block_starts.count && status == Z_OK; block++) {
        bool last = block == encoder->block_starts.count;
        size_t end = last ? encoder->body.size : encoder->block_starts.items[block];
        if (deflateParams(stream, Z_BEST_SPEED, block ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY) !=
            Z_OK)
            return 0;
        stream->avail_in = (uInt)(encoder->body.data + end - stream->next_in);
        status = deflate(stream, last ? Z_FINISH : Z_BLOCK);
    }
    return status == Z_STREAM_END ? stream->total_out : 0;
}

bool slog_section_put(struct slog_section_encoder *encoder, struct slog_section header) {
    if (encoder->body.size > SLOG_MOST_BODY_SIZE)
        return fail(encoder->error, "a %s of %zu bytes is past the limit of %d",
                    slog_section_word(&header), encoder->body.size, SLOG_MOST_BODY_SIZE);
    if (encoder->body.failed ||
        !bytes_reserve(&encoder->section, sizeof header + encoder->body.size))
        return fail_memory(encoder->error);
    uint8_t *stored = encoder->section.data + sizeof header;
    header.magic = SLOG_SECTION_MAGIC;
    header.inflated_size = encoder->body.size;
    header.stored_size = deflate_body(encoder, stored);
    if (header.stored_size) {
        header.flags |= SLOG_DEFLATED;
    } else {
        header.stored_size = encoder->body.size;
        memcpy(stored, encoder->body.data, encoder->body.size);
    }
    header.body_checksum = slog_checksum(stored, header.stored_size);
    header.checksum = SLOG_CHECKSUM_OF(&header);
    memcpy(encoder->section.data, &header, sizeof header);
    return encoder->sink.put(encoder->sink.context, encoder->section.data,
                             slog_section_size(&header));
}

void slog_section_encoder_free(struct slog_section_encoder *encoder) {
    if (encoder->stream)
        deflateEnd(encoder->stream);
    free(encoder->stream);
    free(encoder->block_starts.items);
    bytes_free(&encoder->body);
    bytes_free(&encoder->section);
}
