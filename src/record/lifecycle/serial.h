/* The life of a log with no MPI: a run of one rank, which this process merges. Any thread may call
 * these, and they leave errno alone. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Does nothing while a log is active. The log is finished at exit at the latest. */
void serial_start(void);
/* Starts the log that an annotation needs, unless there has been one or MPI has started. `name` may
 * be empty. */
void serial_start_early(const char *name, bool writes_at_exit);
/* Writes the log so far, and goes on. */
void serial_flush(void);
bool serial_is_active(void);
/* MPI has started, so no serial log starts from now on. If one is being written, its run is now the
 * caller's, and `directory` holds it; else that is empty. True if the user was told of it. */
bool serial_hand_over(char directory[PATH_MAX]);
/* `name` may be empty. False if the log could not be written; true if there was none to finish. */
bool serial_finish(const char *name);
