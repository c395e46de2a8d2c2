/* Prints MPI calls on standard output, for a program that is linked with -ltmpe. A wrapper that
 * finds MODE_ECHO prints, calls itself again to log the call as usual, and prints once more. */
#pragma once

#include "record/calls/call_filter.h"

void echo_switch_on(int rank, struct function_list functions, const struct settings *settings);
/* True in a wrapper's first entry, and false in its second. */
bool echo_is_due(void);
/* These two print only if the function's mode is MODE_ECHO. The format may be NULL. */
void echo_start(unsigned function, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns `result`. */
int echo_end(unsigned function, int result);
