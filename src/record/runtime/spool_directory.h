/* The directory in which the ranks of one host keep their logs until the merge. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdint.h>

/* Makes a private directory in `parent`, and leaves its absolute path in `directory`. */
bool make_spool_directory(const char *parent, char directory[PATH_MAX], struct error *error);
/* False if another rank of the directory has already told the user that its log failed. */
bool claim_failure_notice(const char *log_path);
/* Removes a rank's files, and the directory if they were the last. */
void remove_rank_log(const char *directory, uint32_t rank);
/* For a rank whose log could not be started. Those that log there need not tell of it again. */
void abandon_spool_directory(const char *directory);
