/* Writes some of a log's records as a new log, and makes anew whatever must agree with them:
 * depths, counts, threads, totals, traffic and the preview. */
#ifndef SLOG_REBUILD_H
#define SLOG_REBUILD_H

#include "base/error.h"
#include "model/filter.h"
#include "slog/sink.h"

struct rebuild {
    mpelog_file *log;
    const struct filter *filter; /* only its ranks keep their rows in the tables */
    struct slog_sink sink;
    struct error *error;
    int64_t start_ns, end_ns; /* of the new run */
    uint64_t outside_records; /* about how many will come that are not in the log */
    bool knows_ranks;         /* so that a lost MPI_COMM_WORLD can be made up */
    uint32_t caveats;         /* added to those of each rank; may be set until rebuild_finish */

    uint64_t records, changed_depths, stand_ins;
    struct builder *builder;
};

/* If this succeeds, rebuild_finish must follow. */
bool rebuild_begin(struct rebuild *plan);
/* Takes records in the order of queries, until the error is set. False for one that is left out
 * because it breaks the rules. */
bool rebuild_add(struct rebuild *plan, const mpelog_record *found);
bool rebuild_finish(struct rebuild *plan);
/* Adds each warning whose count is not 0. It may follow rebuild_finish. */
bool rebuild_warn(const struct rebuild *plan, const mpelog_warning *words, const uint64_t *counts,
                  size_t kinds);

#endif
