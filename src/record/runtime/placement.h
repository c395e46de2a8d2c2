/* Puts into the rank log where the process may run, and what the launcher was told about that.
 * Logs get sent around, so it takes only the variables of a fixed list. */
#pragma once

#include "record/runtime/run.h"

/* Neither may be called with run_lock. */
void placement_define(struct run *run);
/* For the end of the active run, when the program has started its threads and may have bound them.
 */
void placement_update(void);
