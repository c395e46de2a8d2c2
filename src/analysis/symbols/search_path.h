/* Finds a binary that is no longer where it was during the run. */
#pragma once

#include "analysis/symbols/binary.h"

/* Directories and files, with colons between them. */
#define SEARCH_PATH_VARIABLE "MPELOG_SYMBOL_PATH"

bool has_search_path(void);
/* Like binary_open. If that gives nothing, or no lines, it tries the search path as well. */
struct binary *binary_find(const char *path, const char *build_id, struct error *why);
