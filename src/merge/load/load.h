/* Stage 1: reads everything in the rank logs but their records.
 *
 * In come the directories of this worker's ranks. Out go the list of their whole blocks, a clock
 * for each rank (rank_logs.h), and the definitions that records refer to. Ranks define names,
 * communicators and MPE's event numbers on their own, so the workers unify them (unify.h) and give
 * each one id. Blocks that are missing or damaged become warnings (lost_blocks.h). */
#pragma once

#include "merge/load/catalog.h"
#include "merge/load/comms.h"
#include "merge/load/descriptions.h"
#include "merge/load/rank_logs.h"
#include "merge/load/warnings.h"

struct definitions {
    struct names names; /* walks mark those that records use, and only these get ids */
    struct comms comms;
    struct catalog catalog;
    struct map shared_descriptions;
};

struct log_source {
    int32_t ranks;
    const char *(*directory_of)(void *context, int32_t rank); /* NULL if the log is missing */
    void *context;
};

/* Collective. Fills `logs` and `definitions`, and writes the table of communicators. */
void load_logs(struct worker *worker, struct log_source source, struct slog_sink sink,
               struct warnings *warnings, struct rank_logs *logs, struct definitions *definitions);
void unload_logs(struct rank_logs *logs, struct definitions *definitions);
