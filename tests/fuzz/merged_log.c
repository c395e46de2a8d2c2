/* No log harms a reader, and whatever a salvage writes passes the check. */
#include "harness.h"
#include "integrity/salvage/salvage.h"
#include "slog/section.h"
#include "slog/writer.h"

#include <stdlib.h>
#include <unistd.h>

static const char input_path[] = "input.slog", salvaged_path[] = "salvaged.slog";

static const uint8_t *find_section(const uint8_t *from, const uint8_t *end) {
    const uint32_t magic = SLOG_SECTION_MAGIC;
    const uint8_t *hit = memmem(from, (size_t)(end - from), &magic, sizeof magic);
    return hit && (size_t)(end - hit) >= sizeof(struct slog_section) ? hit : end;
}

/* A section runs to the next magic number, so that a mutation may change its length. */
static struct slog_section seal(uint8_t *section, size_t size) {
    struct slog_section header;
    memcpy(&header, section, sizeof header);
    header.stored_size = size - sizeof header;
    if (!(header.flags & SLOG_DEFLATED))
        header.inflated_size = header.stored_size;
    header.body_checksum = slog_checksum(section + sizeof header, header.stored_size);
    header.checksum = SLOG_CHECKSUM_OF(&header);
    memcpy(section, &header, sizeof header);
    return header;
}

/* Hands the frames and tables to the writer too, if there is one. */
static void seal_all(struct bytes *file, struct slog_writer *writer) {
    struct slog_trailer trailer = {.magic = SLOG_TRAILER_MAGIC};
    uint8_t *end = file->data + file->size - sizeof trailer;
    for (const uint8_t *at = find_section(file->data, end), *next; at < end; at = next) {
        next = find_section(at + sizeof(struct slog_section), end);
        trailer.root_offset = (uint64_t)(at - file->data);
        if (seal(file->data + trailer.root_offset, (size_t)(next - at)).level == 0 && writer)
            slog_writer_sink(writer).put(writer, at, (size_t)(next - at));
    }
    trailer.checksum = SLOG_CHECKSUM_OF(&trailer);
    memcpy(end, &trailer, sizeof trailer);
}

static bool write_input(const uint8_t *data, size_t size) {
    struct error error = {0};
    struct bytes file = {0};
    bytes_append(&file, data, size);
    if (file.failed)
        abort();
    file.data[0] = (uint8_t)SLOG_FILE_MAGIC[0];
    enum fuzz_repair repair = data[0] % REPAIRS;
    struct slog_writer *writer =
        repair == REPAIR_DIRECTORIES ? slog_writer_create(input_path, &error) : NULL;
    if (repair != REPAIR_NOTHING)
        seal_all(&file, writer);
    if (writer)
        slog_writer_finish(writer, NULL);
    else
        fuzz_write_file(input_path, &file);
    bytes_free(&file);
    return !error.failed;
}

static const char *read_input(void) {
    static struct check_report checked;
    static struct error error;
    struct salvage_report salvaged;
    fuzz_read_all(input_path);
    bool is_sound = !fuzz_first_problem(input_path, &checked);
    error.failed = false;
    if (!salvage_log(input_path, salvaged_path, &salvaged, &error))
        return strstr(error.text, "newer mpelog") || strstr(error.text, "no part of a log")
                   ? NULL
                   : error.text;
    if (is_sound && salvaged.records != checked.records)
        return "the salvage of a sound log lost records";
    return fuzz_first_problem(salvaged_path, &checked);
}

const char *fuzz_merged_log(const uint8_t *data, size_t size) {
    if (size < sizeof(struct slog_header) + sizeof(struct slog_trailer) || !write_input(data, size))
        return NULL;
    const char *problem = read_input();
    unlink(input_path);
    unlink(salvaged_path);
    return problem;
}
