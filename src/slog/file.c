#include "slog/file.h"

#include "base/files.h"
#include "slog/section.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { DEFLATE_BEST_RATIO = 1032 };

bool slog_fail(mpelog_file *file, const char *format, ...) {
    char cause[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return fail(&file->error, "%s: %s", file->path, cause);
}

bool slog_fail_memory(mpelog_file *file) {
    return slog_fail(file, "out of memory");
}

bool slog_fail_damage(mpelog_file *file, const char *format, ...) {
    char cause[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    file->is_damaged |= !file->error.failed;
    return slog_fail(file, "%s; 'mpelog check --salvage' keeps what is intact", cause);
}

bool slog_damaged(mpelog_file *file, const struct slog_entry *entry, const char *format, ...) {
    char fault[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return slog_fail_damage(file, "damaged: the %s at byte %" PRIu64 " %s",
                            slog_section_word(&entry->section), entry->offset, fault);
}

bool slog_read(mpelog_file *file, void *data, size_t size, uint64_t offset) {
    file->bytes_read += size;
    return file_read_at(file->descriptor, data, size, offset) ||
           fail_errno(&file->error, "%s: cannot read at byte %" PRIu64, file->path, offset);
}

static bool check_header(mpelog_file *file, const struct slog_entry *entry,
                         const struct slog_section *header) {
    if (header->magic != SLOG_SECTION_MAGIC || header->checksum != SLOG_CHECKSUM_OF(header))
        return slog_damaged(file, entry, "has a header that fails its checksum");
    if (header->flags & ~(SLOG_REQUIRED | SLOG_DEFLATED))
        return slog_fail(file,
                         "needs a newer mpelog: the section at byte %" PRIu64 " has unknown flags",
                         entry->offset);
    if (header->inflated_size > SLOG_MOST_BODY_SIZE || header->stored_size > SLOG_MOST_BODY_SIZE)
        return slog_damaged(file, entry, "is past the limit of %d bytes", SLOG_MOST_BODY_SIZE);
    if (header->flags & SLOG_DEFLATED
            ? header->inflated_size > header->stored_size * DEFLATE_BEST_RATIO
            : header->inflated_size != header->stored_size)
        return slog_damaged(file, entry, "has sizes that do not agree");
    return true;
}

static bool check_place(mpelog_file *file, const struct slog_entry *entry) {
    uint64_t end = file->sections_end;
    if (entry->section.stored_size > SLOG_MOST_BODY_SIZE)
        return slog_damaged(file, entry, "is past the limit of %d bytes", SLOG_MOST_BODY_SIZE);
    if (entry->offset < sizeof(struct slog_header) || entry->offset > end ||
        slog_section_size(&entry->section) > end - entry->offset)
        return slog_damaged(file, entry, "lies outside the file");
    return true;
}

bool slog_read_entry(mpelog_file *file, uint64_t offset, struct slog_entry *entry) {
    struct slog_section header;
    *entry = (struct slog_entry){.offset = offset};
    if (!check_place(file, entry) || !slog_read(file, &header, sizeof header, offset) ||
        !check_header(file, entry, &header))
        return false;
    entry->section = header;
    return check_place(file, entry);
}

static bool same_extent(const struct slog_section *left, const struct slog_section *right) {
    return left->rows == right->rows && left->start_ns == right->start_ns &&
           left->end_ns == right->end_ns && left->first_rank == right->first_rank &&
           left->last_rank == right->last_rank;
}

bool slog_verify(mpelog_file *file, const struct slog_entry *entry) {
    const struct slog_section *listed = &entry->section;
    if (file->error.failed || !check_place(file, entry))
        return false;
    if (!bytes_reserve(&file->stored, slog_section_size(listed)))
        return slog_fail_memory(file);
    const struct slog_section *header = (const struct slog_section *)file->stored.data;
    if (!slog_read(file, file->stored.data, slog_section_size(listed), entry->offset) ||
        !check_header(file, entry, header))
        return false;
    if (header->type != listed->type || header->flags != listed->flags ||
        header->level != listed->level || header->scale != listed->scale ||
        header->stored_size != listed->stored_size || !same_extent(header, listed))
        return slog_damaged(file, entry, "differs from its directory's entry");
    if (header->body_checksum != slog_checksum(header + 1, header->stored_size))
        return slog_damaged(file, entry, "fails its checksum");
    if (file->records_read && header->type == SLOG_TYPE_FRAME && header->level == 0)
        __atomic_fetch_add(file->records_read, header->rows, __ATOMIC_RELAXED);
    return true;
}

mpelog_file slog_borrow(const mpelog_file *file) {
    mpelog_file copy = *file;
    copy.stored = (struct bytes){0};
    copy.stream = NULL;
    return copy;
}

void slog_free_buffers(mpelog_file *file) {
    if (file->stream)
        inflateEnd(file->stream);
    free(file->stream);
    bytes_free(&file->stored);
}

static z_stream *fresh_stream(mpelog_file *file) {
    if (file->stream)
        return inflateReset(file->stream) == Z_OK ? file->stream : NULL;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit2(stream, -MAX_WBITS) == Z_OK)
        return file->stream = stream;
    free(stream);
    return NULL;
}

static bool inflate_body(mpelog_file *file, const struct slog_entry *entry, struct bytes *body) {
    const struct slog_section *header = (const struct slog_section *)file->stored.data;
    uint8_t *stored = file->stored.data + sizeof *header;
    body->size = 0;
    if (!bytes_reserve(body, header->inflated_size))
        return slog_fail_memory(file);
    body->size = header->inflated_size;
    if (!(header->flags & SLOG_DEFLATED)) {
        memcpy(body->data, stored, body->size);
        return true;
    }
    z_stream *stream = fresh_stream(file);
    if (!stream)
        return slog_fail_memory(file);
    stream->next_in = stored;
    stream->avail_in = (uInt)header->stored_size;
    stream->next_out = body->data;
    stream->avail_out = (uInt)body->size;
    int status = inflate(stream, Z_FINISH);
    if (status == Z_MEM_ERROR)
        return slog_fail_memory(file);
    return (status == Z_STREAM_END && stream->avail_in == 0 && stream->avail_out == 0) ||
           slog_damaged(file, entry, "does not inflate to its stated size");
}

static bool knows_column(const struct slog_schema *schema, uint64_t id) {
    return id < schema->column_count ||
           (schema == &slog_signature_schema && id >= SLOG_COLUMN_INDEX &&
            id < SLOG_COLUMN_SERIES + SLOG_SERIES_COUNT);
}

bool slog_load(mpelog_file *file, const struct slog_entry *entry, const struct slog_schema *schema,
               struct slog_body *body) {
    if (!slog_verify(file, entry) || !inflate_body(file, entry, &body->bytes))
        return false;
    struct cursor in = bytes_cursor(&body->bytes);
    body->item_count = cursor_varint(&in);
    if (body->item_count > SLOG_MOST_ITEMS ||
        (entry->section.level == 0 && entry->section.rows > SLOG_MOST_ITEMS))
        return slog_damaged(file, entry, "is past the limit of %d rows", SLOG_MOST_ITEMS);
    memset(body->columns, 0, sizeof body->columns);
    while (cursor_left(&in) && !in.overrun) {
        uint64_t label = cursor_varint(&in), id = label / 2;
        struct span content = cursor_span(&in);
        if (knows_column(schema, id))
            body->columns[id] = cursor_over(content.data, content.size);
        else if (label % 2 && !in.overrun)
            return slog_fail(file,
                             "needs a newer mpelog: the %s at byte %" PRIu64
                             " requires the unknown column %" PRIu64,
                             schema->name, entry->offset, id);
    }
    return !in.overrun || slog_damaged(file, entry, "has a column that runs past its end");
}

static bool decode_directory(mpelog_file *file, const struct slog_entry *directory,
                             struct slog_body *body, slog_entries *entries) {
    const struct slog_section *header = &directory->section;
    struct slog_section sum = slog_section_empty(header->type);
    struct slog_row_decoder decoder = {0};
    slog_row_decoder_reset(&decoder, &slog_entry_schema, body);
    for (uint64_t index = 0; index < body->item_count; index++) {
        struct slog_entry entry = {0};
        if (slog_row_decode(&decoder, &entry) || entry.section.level >= header->level ||
            entry.offset >= directory->offset ||
            (header->type != SLOG_TYPE_ROOT && entry.section.type != header->type))
            return slog_damaged(file, directory, "has a bad entry");
        slog_section_include(&sum, &entry.section);
        if (!ARRAY_PUSH(*entries, entry))
            return slog_fail_memory(file);
    }
    return same_extent(&sum, header) ||
           slog_damaged(file, directory, "has bounds or a count unlike those of its entries");
}

bool slog_load_directory(mpelog_file *file, const struct slog_entry *directory,
                         slog_entries *entries) {
    struct slog_body body = {0};
    bool good = slog_load(file, directory, &slog_entry_schema, &body) &&
                decode_directory(file, directory, &body, entries);
    bytes_free(&body.bytes);
    return good;
}

bool slog_count_visit(mpelog_file *file, const struct slog_entry *entry, uint64_t *visited_size) {
    if (!check_place(file, entry))
        return false;
    *visited_size += slog_section_size(&entry->section);
    return *visited_size <= file->size ||
           slog_damaged(file, entry, "is reached through directories that repeat themselves");
}
