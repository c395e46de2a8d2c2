/* Whether logging has begun or finished in this process, and where its latest log goes.
 *
 * A log is begun by MPI_Init (record/mpi/job), or with no MPI by an annotation or MPE_Init_log
 * (serial.h). Both choose the output, start a run (run_control.h), and call logging_begin. At the
 * end both call logging_end and merge. A program may do all this more than once. */
#pragma once

#include "base/draft.h"
#include "settings/settings.h"

/* The numbers are those of MPE_Initialized_logging. */
enum logging_phase { LOGGING_NOT_STARTED, LOGGING_ACTIVE, LOGGING_FINISHED };

/* How to treat a name that is taken. Only the rank that writes the log claims it. */
enum claim_policy { CLAIM_NOTHING, CLAIM_OR_REPLACE, CLAIM_NEW };

enum logging_phase logging_phase(void);
/* The run has been started, or has failed to start. */
void logging_begin(void);
/* Stops the run. */
void logging_end(void);

/* `name` is the program's choice, or empty. MPE_LOGFILE_PREFIX wins over it. */
void logging_choose_output(const struct settings *settings, const char *name,
                           enum claim_policy claim);
struct name_claim *logging_output(void);
