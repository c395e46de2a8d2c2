/* Where --output leads: a file that appears when it is complete, a pipe, or standard output. */
#pragma once

#include "base/draft.h"
#include "export/formats.h"
#include "tools/mpelog/cli/command.h"

/* NULL for standard output. */
const char *destination_path(const struct request *request);
/* The tool's one draft of an output file. A signal that ends the tool removes it. */
struct draft *create_output_draft(const char *path, struct error *error);
/* Writes the request's log there in the format, and tells the user what that could not hold. */
void write_output(struct request *request, const struct export_format *format, const void *options);
