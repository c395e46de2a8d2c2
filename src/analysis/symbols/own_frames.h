/* Knows the logging library's frames in a stack by the names of modules and functions. A stack
 * shows the function that the program called in their place. */
#pragma once

#include "base/varint.h"

/* Holds the library's code in a program that links it statically; see isolate.sh. */
#define OWN_CODE_SECTION "mpelog_text"
/* The label of all that the library does for itself. */
#define OWN_WORK_LABEL "(logging)"

bool is_own_module(const char *path);
/* The part of a function of ours that names the program's call, such as "MPI_Send" of
 * "hidden_MPI_Send". Empty if it has none. */
struct span call_served_by(const char *function);
/* Whether it is the MPI library's function for that call. */
bool implements_call(const char *function, const char *call);
/* For a function that the library has called while serving `call`, which may be "": whether that
 * was for its own work, and not on behalf of the program. */
bool is_own_work(const char *module, const char *function, const char *call);
