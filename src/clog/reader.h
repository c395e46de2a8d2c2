/* Finds the blocks of one rank's log, whether its process finished, died or still runs. */
#ifndef CLOG_READER_H
#define CLOG_READER_H

#include "base/bytes.h"
#include "clog/spool.h"

/* A block in the log file, or the content of a slot in the same form. */
struct clog_found {
    uint32_t stream;
    uint64_t sequence;
    uint64_t offset; /* of the records in the log file */
    uint32_t size, crc;
    struct span live; /* the records, if they come from a slot; lasts until the callback returns */
    const struct clog_slot *slot; /* and the head of that slot */
};

struct clog_survey {
    struct clog_identity identity;
    bool is_identified;
    uint64_t dropped_records; /* that the process counted after its log failed */
    bool is_running;
};

/* Returns false to end the survey. */
typedef bool clog_visitor(void *context, const struct clog_found *found);

/* Visits the slots, then the file. A block may come from both; the file's copy is the whole one. */
bool clog_survey(const char *directory, uint32_t rank, bool reads_slots, clog_visitor *visit,
                 void *context, struct clog_survey *survey, struct error *error);
/* Reads a block of the log file. False if it is torn, or if `records` has failed. */
bool clog_load(int log_file, const struct clog_found *found, struct bytes *records);

#endif
