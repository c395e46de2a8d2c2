/* Tells where samples that nobody asked for could harm the program. Each function returns the
 * reason, in words for the log, or NULL. */
#pragma once

/* To our signal or our thread. It is asked once, before either exists. */
const char *obstacle_in_process(void);
/* One that may come up at any time. */
const char *obstacle_at_present(void);
/* To a first signal on a thread that we could not give a stack for signals. */
const char *obstacle_to_unlogged_threads(void);
