/* Whether the threads that call MPI had a processor whenever they wanted one. If the log does not
 * tell, they neither lack nor had one. */
#pragma once

#include "analysis/waits/stretches/stretches.h"

/* The most that one of them waited for a processor. Any rank may hold up all others. */
double longest_wait_for_processor_ns(const struct stretches *stretches);

/* Whether that is enough to account for much of the time in MPI. */
bool lacks_processors(const struct stretches *stretches);
bool had_processors(const struct stretches *stretches);
