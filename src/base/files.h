/* Whole reads and writes at an offset. On failure errno holds the cause. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* What the calling thread has read and written for mpelog, counted as the kernel does. The
 * functions here add to it, so that it can be told from the traced program's own. */
struct file_traffic {
    int64_t read_bytes, written_bytes, reads, writes;
};

extern _Thread_local struct file_traffic own_file_traffic
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* For other reads and writes. They take and return the result of the system call. */
ssize_t file_count_read(ssize_t result);
ssize_t file_count_write(ssize_t result);

/* Like open with O_CLOEXEC, but it never takes the place of a standard stream that is closed. */
int file_open(const char *path, int flags, unsigned mode);
/* Fails with EFBIG where the kernel would raise SIGXFSZ in the traced program. */
bool file_may_reach(uint64_t size);
bool file_write_at(int file, const void *data, size_t size, uint64_t offset);
/* Fails with ENODATA if the file ends first. */
bool file_read_at(int file, void *data, size_t size, uint64_t offset);
/* One read from the start, as for a file of /proc. The text is empty if that fails. */
bool file_read_text(int file, char *text, size_t capacity);
/* Moves *offset on to the next place that holds these four bytes, or to `end`, also if it fails. */
bool file_find_word(int file, uint32_t word, uint64_t *offset, uint64_t end);
/* Whether this errno, from O_TMPFILE, means that the file system lacks it. */
bool file_cannot_be_nameless(int code);
/* Opens a file with no name in `directory`, or returns -1. */
int file_open_scratch(const char *directory);

struct path {
    char text[PATH_MAX];
};

/* The directory that holds `path`. */
struct path directory_name(const char *path);
