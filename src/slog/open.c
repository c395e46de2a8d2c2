/* Opens a log: its header, trailer, root directory, run and names, and nothing else. */
#include "slog/file.h"
#include "slog/section.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* O_NONBLOCK keeps a named pipe from holding up the open. */
static bool open_descriptor(mpelog_file *file) {
    struct stat status;
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail_errno(&file->error, "%s", file->path);
    if (S_ISDIR(status.st_mode))
        return slog_fail(file, "is a directory, not a log");
    if (!S_ISREG(status.st_mode))
        return slog_fail(file, "is a pipe or a device, and a log must be a regular file");
    file->size = file->sections_end = (uint64_t)status.st_size;
    return file->size > 0 || slog_fail(file, "is empty, not a log");
}

static bool cut_short(mpelog_file *file) {
    return slog_fail_damage(
        file, "cut short or damaged: it ends at byte %" PRIu64 " with no good trailer", file->size);
}

/* Tells a log whose signature is damaged from a file of another kind. */
static bool has_first_section(mpelog_file *file) {
    uint32_t magic;
    return file->size >= sizeof(struct slog_header) + sizeof magic &&
           slog_read(file, &magic, sizeof magic, sizeof(struct slog_header)) &&
           magic == SLOG_SECTION_MAGIC;
}

bool slog_read_header(mpelog_file *file) {
    struct slog_header header = {0};
    size_t size = file->size < sizeof header ? file->size : sizeof header;
    if (!slog_read(file, &header, size, 0))
        return false;
    size_t magic_size = size < sizeof header.magic ? size : sizeof header.magic;
    if (memcmp(header.magic, SLOG_FILE_MAGIC, magic_size) != 0 && !has_first_section(file)) {
        file->is_damaged = !file->error.failed;
        return slog_fail(file, "not an mpelog log: the signature at byte 0 is missing");
    }
    if (file->size < sizeof header + sizeof(struct slog_trailer))
        return cut_short(file);
    if (header.checksum != SLOG_CHECKSUM_OF(&header))
        return slog_fail_damage(file, "damaged: the header at byte 0 fails its checksum");
    if (header.version != SLOG_VERSION)
        return slog_fail(file, "needs a newer mpelog: its format is version %u, and this reads %d",
                         header.version, SLOG_VERSION);
    return true;
}

bool slog_read_trailer(mpelog_file *file, struct slog_trailer *trailer) {
    if (file->size < sizeof *trailer)
        return cut_short(file);
    if (!slog_read(file, trailer, sizeof *trailer, file->size - sizeof *trailer))
        return false;
    if (trailer->magic != SLOG_TRAILER_MAGIC || trailer->checksum != SLOG_CHECKSUM_OF(trailer))
        return cut_short(file);
    file->sections_end = file->size - sizeof *trailer;
    return true;
}

bool slog_accept_type(mpelog_file *file, const struct slog_section *section) {
    return section->type < SLOG_TYPE_TABLE + SLOG_TABLE_COUNT ||
           !(section->flags & SLOG_REQUIRED) ||
           slog_fail(file, "needs a newer mpelog: it requires sections of unknown type %u",
                     section->type);
}

static bool read_root(mpelog_file *file) {
    struct slog_trailer trailer = {0};
    if (!slog_read_trailer(file, &trailer))
        return false;
    const struct slog_section *root = &file->root.section;
    if (!slog_read_entry(file, trailer.root_offset, &file->root))
        return false;
    if (root->type != SLOG_TYPE_ROOT || root->level != SLOG_ROOT_LEVEL ||
        file->root.offset + slog_section_size(root) != file->sections_end)
        return slog_damaged(file, &file->root, "is not the root that the trailer promises");
    if (!slog_load_directory(file, &file->root, &file->tops))
        return false;
    for (size_t index = 0; index < file->tops.count; index++)
        if (!slog_accept_type(file, &file->tops.items[index].section))
            return false;
    return true;
}

static bool read_run(mpelog_file *file) {
    mpelog_rows *rows = mpelog_rows_open(file, MPELOG_TABLE_RUN);
    uint64_t count = 0;
    for (const mpelog_run *run; (run = mpelog_rows_next(rows)); count++)
        file->run = *run;
    mpelog_rows_close(rows);
    return count == 1 ||
           slog_fail_damage(file, "damaged: the run table has %" PRIu64 " rows", count);
}

static bool keep_name(mpelog_file *file, const mpelog_name *row) {
    if (row->id >= file->names.count || file->names.items[row->id].text)
        return slog_fail_damage(file, "damaged: the name table has the id %u out of place",
                                row->id);
    size_t text_size = strlen(row->text) + 1, color_size = strlen(row->color) + 1;
    char *texts = malloc(text_size + color_size);
    if (!texts)
        return slog_fail_memory(file);
    memcpy(texts, row->text, text_size);
    memcpy(texts + text_size, row->color, color_size);
    file->names.items[row->id] =
        (mpelog_name){row->id, row->family, texts, texts + text_size, row->is_default};
    return true;
}

static bool read_names(mpelog_file *file) {
    uint64_t count = 0;
    for (size_t index = 0; index < file->tops.count; index++) {
        const struct slog_entry *top = &file->tops.items[index];
        if (top->section.type != SLOG_TYPE_TABLE + MPELOG_TABLE_NAME)
            continue;
        if (top->section.rows > LIMIT_NAMES - count)
            return slog_damaged(file, top, "is past the limit of %d names", LIMIT_NAMES);
        count += top->section.rows;
    }
    file->names.items = calloc(count + 1, sizeof *file->names.items);
    if (!file->names.items)
        return slog_fail_memory(file);
    file->names.count = count;
    mpelog_rows *rows = mpelog_rows_open(file, MPELOG_TABLE_NAME);
    for (const mpelog_name *row; (row = mpelog_rows_next(rows)) && keep_name(file, row);)
        count--;
    mpelog_rows_close(rows);
    return count == 0 || slog_fail_damage(file, "damaged: the name table lacks rows");
}

mpelog_file *slog_open_bare(const char *path, struct error *error) {
    mpelog_file *file = calloc(1, sizeof *file);
    if (file) {
        file->descriptor = -1;
        file->path = strdup(path);
    }
    if (!file || !file->path)
        fail(error, "%s: out of memory", path);
    else if (open_descriptor(file))
        return file;
    else
        fail(error, "%s", file->error.text);
    mpelog_close(file);
    return NULL;
}

mpelog_file *mpelog_open(const char *path, char *error, size_t error_size) {
    struct error failure = {0};
    mpelog_file *file = slog_open_bare(path, &failure);
    if (file && slog_read_header(file) && read_root(file) && read_run(file) && read_names(file) &&
        !file->error.failed)
        return file;
    if (error)
        snprintf(error, error_size, "%s", file ? file->error.text : failure.text);
    mpelog_close(file);
    return NULL;
}

void mpelog_close(mpelog_file *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    slog_free_buffers(file);
    for (size_t id = 0; file->names.items && id < file->names.count; id++)
        free((char *)file->names.items[id].text);
    free(file->names.items);
    free(file->tops.items);
    free(file->path);
    free(file);
}

const char *mpelog_error(const mpelog_file *file) {
    return file->error.failed ? file->error.text : NULL;
}

const mpelog_run *mpelog_run_of(const mpelog_file *file) {
    return &file->run;
}

uint32_t mpelog_name_count(const mpelog_file *file) {
    return (uint32_t)file->names.count;
}

const mpelog_name *mpelog_name_at(const mpelog_file *file, uint32_t id) {
    return id < file->names.count ? &file->names.items[id] : NULL;
}
