/* Usage: reading all|inflate|window|rank LOG
 * Prints, as JSON, what one way of reading a log costs. */
#include "clock/ticks.h"
#include "slog/file.h"
#include "slog/section.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { WINDOWS = 50, WINDOW_RECORDS = 1000 };

struct cost {
    uint64_t ns, records, bytes_read, file_size;
};

static mpelog_file *open_log(const char *path) {
    char problem[MPELOG_ERROR_SIZE];
    mpelog_file *log = mpelog_open(path, problem, sizeof problem);
    if (!log) {
        fprintf(stderr, "%s\n", problem);
        exit(EXIT_FAILURE);
    }
    return log;
}

static void close_log(mpelog_file *log, struct cost *cost) {
    if (mpelog_error(log)) {
        fprintf(stderr, "%s\n", mpelog_error(log));
        exit(EXIT_FAILURE);
    }
    cost->bytes_read += log->bytes_read;
    cost->file_size = log->size;
    mpelog_close(log);
}

/* Opening the log counts. A negative rank or start selects all. */
static void read_records(const char *path, int32_t rank, int64_t from_ns, int64_t until_ns,
                         struct cost *cost) {
    uint64_t began = monotonic_ns();
    mpelog_file *log = open_log(path);
    mpelog_query *query = mpelog_query_open(log);
    if (rank >= 0)
        mpelog_query_ranks(query, rank, rank);
    if (from_ns >= 0)
        mpelog_query_window(query, from_ns, until_ns);
    while (mpelog_query_next(query))
        cost->records++;
    mpelog_query_close(query);
    close_log(log, cost);
    cost->ns += monotonic_ns() - began;
}

/* Only the calls of zlib count, not reading the file or checking it. */
static void inflate_frames(mpelog_file *log, struct cost *cost) {
    uint8_t *body = malloc(SLOG_MOST_BODY_SIZE);
    z_stream stream = {0};
    inflateInit2(&stream, -MAX_WBITS);
    struct slog_entry entry;
    for (uint64_t offset = sizeof(struct slog_header);
         body && offset < log->root.offset && slog_read_entry(log, offset, &entry);
         offset += slog_section_size(&entry.section)) {
        const struct slog_section *section = &entry.section;
        if (section->type != SLOG_TYPE_FRAME || section->level > 0 ||
            !(section->flags & SLOG_DEFLATED) || !slog_verify(log, &entry))
            continue;
        uint64_t began = monotonic_ns();
        inflateReset(&stream);
        stream.next_in = log->stored.data + sizeof *section;
        stream.avail_in = (uInt)section->stored_size;
        stream.next_out = body;
        stream.avail_out = SLOG_MOST_BODY_SIZE;
        if (inflate(&stream, Z_FINISH) != Z_STREAM_END)
            slog_fail(log, "a frame does not inflate");
        cost->ns += monotonic_ns() - began;
        cost->records += section->rows;
    }
    inflateEnd(&stream);
    free(body);
}

/* Windows are spread over the part of the run that has messages. */
static void read_windows(const char *path, const mpelog_run *run, struct cost *cost) {
    mpelog_file *log = open_log(path);
    mpelog_query *query = mpelog_query_open(log);
    mpelog_query_kinds(query, 1 << MPELOG_MESSAGE);
    const mpelog_record *first = mpelog_query_next(query);
    int64_t busy_from = first ? first->start_ns : 0, busy_ns = run->end_ns - busy_from;
    mpelog_query_close(query);
    mpelog_close(log);
    int64_t width = (int64_t)((double)busy_ns * WINDOW_RECORDS / (double)run->records);
    for (int index = 0; index < WINDOWS; index++) {
        int64_t from = busy_from + busy_ns / (WINDOWS + 1) * index;
        read_records(path, -1, from, from + width, cost);
    }
    cost->ns /= WINDOWS;
    cost->records /= WINDOWS;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    struct cost cost = {0};
    mpelog_file *log = open_log(argv[2]);
    if (strcmp(argv[1], "inflate") == 0)
        inflate_frames(log, &cost);
    else if (strcmp(argv[1], "window") == 0)
        read_windows(argv[2], mpelog_run_of(log), &cost);
    else
        read_records(argv[2], strcmp(argv[1], "rank") == 0 ? mpelog_run_of(log)->ranks / 3 : -1, -1,
                     -1, &cost);
    close_log(log, &(struct cost){0});
    printf("{\"ns\": %" PRIu64 ", \"records\": %" PRIu64 ", \"bytes_read\": %" PRIu64
           ", \"file_size\": %" PRIu64 "}\n",
           cost.ns, cost.records, cost.bytes_read, cost.file_size);
    return EXIT_SUCCESS;
}
