/* Finds the requests that were still open where a log was cut short. A rank that finishes settles
 * its own. Each such receive may have taken a message, and so keeps its place in its channel. */
#pragma once

#include "merge/load/load.h"

/* Returns them as receives whose END_POSTED is a tick, since the clock may still be corrected.
 * Those with a wildcard join their rank's blind receives instead. */
struct items find_pending_receives(struct worker *worker, struct rank_logs *logs,
                                   struct definitions *definitions);
/* Writes the table of all that is pending, and of the threads that wait for it. */
void write_pending(struct worker *worker, struct rank_logs *logs, struct definitions *definitions,
                   struct slog_sink sink);
