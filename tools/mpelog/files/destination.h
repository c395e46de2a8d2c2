/* Where --output leads: a file that appears when it is complete, a pipe, or standard output. */
#ifndef MPELOG_FILES_DESTINATION_H
#define MPELOG_FILES_DESTINATION_H

#include "export/formats.h"
#include "tools/mpelog/cli/command.h"

/* NULL for standard output. */
const char *destination_path(const struct request *request);
/* Writes the request's log there in the format. A failure is in the request's error. */
bool write_output(struct request *request, const struct export_format *format, const void *options,
                  struct export_notes *notes);

#endif
