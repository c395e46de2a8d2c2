/* Where things go: the spool directory, and the name of the merged log. */
#ifndef RECORD_OUTPUT_OUTPUT_NAME_H
#define RECORD_OUTPUT_OUTPUT_NAME_H

#include "base/error.h"
#include "base/files.h"

#include <limits.h>
#include <stdint.h>

/* The program's name without its directory; for an interpreter, the script's. */
const char *program_name(void);

/* Makes a private directory in `parent`, and leaves its absolute path in `directory`. */
bool make_spool_directory(const char *parent, char directory[PATH_MAX], struct error *error);
/* False if another rank of the directory has already told the user that its log failed. */
bool claim_failure_notice(const char *log_path);
/* Removes a rank's files, and the directory if they were the last. */
void remove_rank_log(const char *directory, uint32_t rank);

/* The absolute path of the log for a prefix as typed, or for the program if that is empty. */
void output_path(const char *prefix, char path[PATH_MAX]);
/* The path without the working directory, for messages. */
const char *short_path(const char *path);
/* For a command that we suggest, which must not fail as the run did. It may take another place, but
 * no other file's name. */
struct path suggested_output(const char *output, const char *spool);
/* For a rank whose log could not be started. Those that log there need not tell of it again. */
void abandon_spool_directory(const char *directory);

#endif
