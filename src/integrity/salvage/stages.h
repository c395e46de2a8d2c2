/* The two stages of a salvage. The first copies the intact sections into an interim log, so that
 * the second can read them in order through directories, with no list of them in memory. */
#ifndef INTEGRITY_SALVAGE_STAGES_H
#define INTEGRITY_SALVAGE_STAGES_H

#include "base/map.h"
#include "integrity/salvage/salvage.h"
#include "slog/sink.h"

struct salvage {
    struct salvage_report *report;
    struct error *error;
    bool knows_ranks, knows_records;
    uint64_t stated_records, found_records;
    struct map latest_times; /* int64_t by rank */
};

/* The interim log can be opened and read to its end, but its tables need not fit its records. */
bool salvage_gather(struct salvage *salvage, mpelog_file *damaged, struct slog_sink interim);
bool salvage_rebuild(struct salvage *salvage, mpelog_file *interim, struct slog_sink output);

#endif
