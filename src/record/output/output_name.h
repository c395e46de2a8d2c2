/* The path of the merged log. */
#pragma once

#include "base/files.h"

/* The absolute path of the log for a prefix as typed, or for the program if that is empty. */
void output_path(const char *prefix, char path[PATH_MAX]);
/* The path without the working directory, for messages. */
const char *short_path(const char *path);
/* For a command that we suggest, which must not fail as the run did. It may take another place, but
 * no other file's name. */
struct path suggested_output(const char *output, const char *spool);
