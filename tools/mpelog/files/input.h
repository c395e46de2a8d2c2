/* The log that a subcommand reads: one of ours, or an old file that is imported on the spot. */
#ifndef MPELOG_FILES_INPUT_H
#define MPELOG_FILES_INPUT_H

#include "tools/mpelog/cli/command.h"

/* NULL on failure, which is in the request's error. Damage to an old file is complained of. */
mpelog_file *open_input(struct request *request);
/* Opens the request's log, runs its subcommand, and shows any failure. Returns the exit status. */
int read_input(struct request *request);
/* What an import has found wrong with its one file, without its name, or NULL. */
const char *input_damage(void);

/* Writes the log of old files, which appears when it is complete. Damage is complained of. */
bool import_to_file(const char *const *paths, size_t count, const char *output,
                    struct error *error);

#endif
