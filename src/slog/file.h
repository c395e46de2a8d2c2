/* An open log, and the checked reading of its sections. */
#pragma once

#include "slog/tables/columns.h"

typedef ARRAY_OF(struct slog_entry) slog_entries;

struct mpelog_file {
    int descriptor;
    char *path;
    uint64_t size, sections_end;
    uint64_t bytes_read;
    uint64_t *records_read; /* if set, those of each frame that is read are added, atomically */
    struct error error;
    bool is_damaged; /* the error is the fault of the file's bytes */
    struct slog_entry root;
    slog_entries tops; /* the root's entries */
    mpelog_run run;
    ARRAY_OF(mpelog_name) names;
    struct bytes stored;
    struct z_stream_s *stream;
};

/* These four set the file's error, with its path in front, and return false. */
bool slog_fail(mpelog_file *file, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool slog_fail_memory(mpelog_file *file);
/* Also points to the remedy. */
bool slog_fail_damage(mpelog_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Completes the sentence "the frame at byte 80 ...". */
bool slog_damaged(mpelog_file *file, const struct slog_entry *entry, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The first steps of mpelog_open. The file has then no root, run or names. */
mpelog_file *slog_open_bare(const char *path, struct error *error);
bool slog_read_header(mpelog_file *file);
bool slog_read_trailer(mpelog_file *file, struct slog_trailer *trailer);
/* False if the section is required, and of a type that this reader does not know. */
bool slog_accept_type(mpelog_file *file, const struct slog_section *section);

/* A copy through which another thread can read while the file is open. Free only its buffers. */
mpelog_file slog_borrow(const mpelog_file *file);
void slog_free_buffers(mpelog_file *file);

bool slog_read(mpelog_file *file, void *data, size_t size, uint64_t offset);
/* Reads and checks the header of the section at `offset`. */
bool slog_read_entry(mpelog_file *file, uint64_t offset, struct slog_entry *entry);
/* Reads a section into file->stored, and checks it against its checksums and its entry. */
bool slog_verify(mpelog_file *file, const struct slog_entry *entry);
/* Also inflates it and finds its columns, of which the schema's are known. */
bool slog_load(mpelog_file *file, const struct slog_entry *entry, const struct slog_schema *schema,
               struct slog_body *body);
/* Appends the entries of a directory. */
bool slog_load_directory(mpelog_file *file, const struct slog_entry *directory,
                         slog_entries *entries);
/* Counts a section that a pass through the file has reached. A sound file leads to none twice,
 * so this ends a pass that would otherwise not. */
bool slog_count_visit(mpelog_file *file, const struct slog_entry *entry, uint64_t *visited_size);
