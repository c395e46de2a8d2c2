/* Each harness turns any bytes into files in the working directory, with right sizes and
 * checksums, and reads them. It returns NULL, or the promise that the readers broke. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "integrity/check/check.h"
#include "mpelog.h"

/* The input is a log, best with bodies that are not deflated. Its first byte is a repair. */
const char *fuzz_merged_log(const uint8_t *data, size_t size);

enum fuzz_repair {
    REPAIR_DIRECTORIES, /* they are made anew over the frames and tables */
    REPAIR_CHECKSUMS,
    REPAIR_NOTHING,
    REPAIRS
};

/* The input is pieces, each of which runs to the next magic number. */
const char *fuzz_rank_logs(const uint8_t *data, size_t size);
/* Writes the files of such an input, for fuzz_merge. */
void fuzz_write_rank_logs(const uint8_t *data, size_t size);
void fuzz_remove_rank_logs(void);

/* The input is a CLOG2, CLOG or ALOG file. Each further CLOG2 preamble starts another. */
const char *fuzz_mpe_files(const uint8_t *data, size_t size);
/* The log that it leaves, if it has read them. */
#define FUZZ_IMPORTED "imported.slog"

enum { FUZZ_RANKS = 3 };

/* A block's records follow it. A slot has its fields from call_start up to FUZZ_SLOT_END first. */
struct fuzz_piece {
    uint32_t magic; /* of a block or a slot */
    uint8_t rank;
    int8_t stream;
    uint8_t sequence, is_discarding;
};

#define FUZZ_SLOT_START offsetof(struct clog_slot, call_start)
#define FUZZ_SLOT_END (offsetof(struct clog_slot, awaited) + 4 * sizeof(uint64_t))

/* What the harnesses and the seeds share. A file that cannot be written ends the process. */
void fuzz_write_file(const char *path, const struct bytes *content);
bool fuzz_read_file(const char *path, struct bytes *content);
bool fuzz_merge(int32_t ranks, uint32_t frame_records, const char *output, struct error *error);
/* The first problem that a check finds, or NULL. */
const char *fuzz_first_problem(const char *path, struct check_report *report);
/* Runs the queries, the tables and the analyses, whatever comes of them. */
void fuzz_read_all(const char *path);
