/* One line on standard error that says what a long command is doing. It is shown only on a
 * terminal, after a second with no other output, and is erased before anything else is written.
 *
 * A thread keeps the time in it going, so work that reports no share of its own has a line too. */
#pragma once

#include "mpelog.h"

#include <stdbool.h>

/* Does nothing unless standard error is a terminal. Else it replaces stdout and stderr by streams
 * that erase the line. */
void progress_begin(const char *command);
/* Erases the line for good. */
void progress_end(void);

/* Shows how much of this log has been read, until something else is to be shown. */
void progress_follow(mpelog_file *log);
/* Shows "ACTIVITY: STAGE, 40%". Both texts must last. */
void progress_set(const char *activity, const char *stage, double fraction);
/* For the `keeps_going` of a wait_request. */
bool progress_of_analysis(void *unused, double done);
/* Call it before a write to standard output that does not go through stdout. */
void progress_make_way(void);
