#include "slog/packer.h"

#include "slog/section.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    /* Below this, setting up zlib costs more time than the bytes saved are worth. */
    LEAST_DEFLATED_SIZE = 512,
    /* A deflate block's own Huffman code takes some 60 bytes and 10 microseconds. */
    LEAST_BLOCK_SIZE = 1024,
    DEFLATE_MEMORY_LEVEL = 8
};

void slog_packer_begin(struct slog_packer *packer, uint64_t item_count) {
    packer->body.size = 0;
    packer->cuts.count = 0;
    bytes_varint(&packer->body, item_count);
}

size_t slog_packer_column(struct slog_packer *packer, uint32_t id, bool required,
                          const struct bytes *content) {
    bytes_varint(&packer->body, (uint64_t)id * 2 + required);
    bytes_varint(&packer->body, content->size);
    size_t offset = packer->body.size;
    bytes_append(&packer->body, content->data, content->size);
    packer->body.failed |= content->failed;
    return offset;
}

void slog_packer_cut(struct slog_packer *packer, size_t offset) {
    size_t count = packer->cuts.count;
    if (count && offset < packer->cuts.items[count - 1] + LEAST_BLOCK_SIZE)
        return;
    if (!ARRAY_PUSH(packer->cuts, offset))
        packer->body.failed = true;
}

static z_stream *fresh_stream(struct slog_packer *packer) {
    if (packer->stream)
        return deflateReset(packer->stream) == Z_OK ? packer->stream : NULL;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                               Z_DEFAULT_STRATEGY) == Z_OK)
        return packer->stream = stream;
    free(stream);
    return NULL;
}

/* Returns the deflated size, or 0 if the body is better stored as it is. */
static size_t deflate_body(struct slog_packer *packer, uint8_t *out) {
    z_stream *stream = packer->body.size < LEAST_DEFLATED_SIZE ? NULL : fresh_stream(packer);
    if (!stream)
        return 0;
    stream->next_out = out;
    stream->avail_out = (uInt)packer->body.size - 1;
    stream->next_in = packer->body.data;
    stream->avail_in = 0;
    int status = Z_OK;
    for (size_t block = 0; block <= packer->cuts.count && status == Z_OK; block++) {
        bool last = block == packer->cuts.count;
        size_t end = last ? packer->body.size : packer->cuts.items[block];
        if (deflateParams(stream, Z_BEST_SPEED, block ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY) !=
            Z_OK)
            return 0;
        stream->avail_in = (uInt)(packer->body.data + end - stream->next_in);
        status = deflate(stream, last ? Z_FINISH : Z_BLOCK);
    }
    return status == Z_STREAM_END ? stream->total_out : 0;
}

bool slog_packer_put(struct slog_packer *packer, struct slog_section header) {
    if (packer->body.size > SLOG_MOST_BODY_SIZE)
        return fail(packer->error, "a %s of %zu bytes is past the limit of %d",
                    slog_section_word(&header), packer->body.size, SLOG_MOST_BODY_SIZE);
    if (packer->body.failed || !bytes_reserve(&packer->section, sizeof header + packer->body.size))
        return fail_memory(packer->error);
    uint8_t *stored = packer->section.data + sizeof header;
    header.magic = SLOG_SECTION_MAGIC;
    header.inflated_size = packer->body.size;
    header.stored_size = deflate_body(packer, stored);
    if (header.stored_size) {
        header.flags |= SLOG_DEFLATED;
    } else {
        header.stored_size = packer->body.size;
        memcpy(stored, packer->body.data, packer->body.size);
    }
    header.body_checksum = slog_checksum(stored, header.stored_size);
    header.checksum = SLOG_CHECKSUM_OF(&header);
    memcpy(packer->section.data, &header, sizeof header);
    return packer->sink.put(packer->sink.context, packer->section.data, slog_section_size(&header));
}

void slog_packer_free(struct slog_packer *packer) {
    if (packer->stream)
        deflateEnd(packer->stream);
    free(packer->stream);
    free(packer->cuts.items);
    bytes_free(&packer->body);
    bytes_free(&packer->section);
}
