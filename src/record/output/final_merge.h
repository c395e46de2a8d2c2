/* The end of a run: the rank logs come in, and the merged log and a line for the user go out.
 *
 * Each rank is a worker of src/merge. output_name.h works out the log's path, output_claim.h keeps
 * two jobs from taking the same one, and extra_outputs.h writes MPE's formats beside it. */
#pragma once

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
