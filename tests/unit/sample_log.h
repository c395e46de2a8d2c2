/* Writes logs for tests, and compares what is read back. */
#pragma once

#include "base/array.h"
#include "slog/frames/framer.h"
#include "slog/tables/summary.h"
#include "slog/tables/table.h"
#include "slog/writer.h"

#define SAMPLE_PATH "sample.slog"

typedef ARRAY_OF(mpelog_record) sample_records;

struct sample_log {
    struct error error;
    struct slog_writer *writer;
    struct slog_sink sink;
    struct slog_framer *framer;
};

/* Starts SAMPLE_PATH with its run and the names "name0", "name1" and so on. */
void sample_begin(struct sample_log *log, mpelog_run run, uint32_t names, uint32_t frame_records);
void sample_add(struct sample_log *log, const mpelog_record *record);
void sample_add_row(struct sample_log *log, enum mpelog_table type, const void *row);
/* Returns the file's size. */
uint64_t sample_finish(struct sample_log *log);
mpelog_file *sample_open(void);

enum { SAMPLE_RANKS = 6, SAMPLE_NAMES = 12, SAMPLE_SPAN_NS = 100000 };

/* Records of every kind and field, with ties in time, in the order of queries. No two are equal
 * in that order. They obey the limits of a log, but not its invariants. */
sample_records sample_random_records(uint64_t *seed, size_t count);
/* Writes them as a merge would: some ranks as a tile each, and the rest in slices of time. */
uint64_t sample_write_tiles(const sample_records *records, uint32_t frame_records);
bool sample_same_record(const mpelog_record *left, const mpelog_record *right);
