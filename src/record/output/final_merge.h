/* The merge at the end of a run, in which each rank is a worker, and what the user is told of it.
 */
#ifndef RECORD_OUTPUT_FINAL_MERGE_H
#define RECORD_OUTPUT_FINAL_MERGE_H

#include "base/draft.h"
#include "merge/transport/transport.h"
#include "settings/settings.h"

/* Collective. `directory` is empty on a rank that has no log. Rank 0 tells of success, and leaves
 * a failure to the caller. */
bool final_merge(struct transport *transport, const struct settings *settings,
                 const char *directory, struct name_claim *output, struct error *error);

/* For a lone process that goes on logging. */
bool interim_merge(struct transport *transport, const struct settings *settings,
                   const char *directory, struct name_claim *output, bool tells_success,
                   struct error *error);

#endif
