/* Where the process stands between its logs, and the name of the latest. With MPI or without. */
#ifndef RECORD_RUNTIME_LIFE_H
#define RECORD_RUNTIME_LIFE_H

#include "base/draft.h"
#include "settings/settings.h"

/* The numbers are those of MPE_Initialized_logging. */
enum life_phase { LIFE_NOT_STARTED, LIFE_ACTIVE, LIFE_FINISHED };

/* How to treat a name that is taken. Only the rank that writes the log claims it. */
enum life_claim { CLAIM_NOTHING, CLAIM_OR_REPLACE, CLAIM_NEW };

enum life_phase life_phase(void);
/* The run has been started, or has failed to start. */
void life_begin(void);
/* Stops the run. */
void life_end(void);

/* `name` is the program's choice, or empty. MPE_LOGFILE_PREFIX wins over it. */
void life_choose_output(const struct settings *settings, const char *name, enum life_claim claim);
const char *life_output(void);
struct name_claim *life_output_claim(void);

#endif
