/* Tells apart the calls that a program makes through a wrapper of its own. They have one line, so
 * their label goes on to the first caller in which the log's paths to that line differ. */
#pragma once

#include "analysis/symbols/symbols.h"

/* Starts as zeros but for the first three. */
struct line_callers {
    mpelog_file *log;
    struct symbols *symbols;
    struct error *error;

    bool has_read_sites;
    struct map lines, labels;
    struct text_set texts;
};

/* "gsum (sum.c:10)" if one path leads there, else "gsum (sum.c:10) < energy (step.c:28)", with
 * "..." for any callers between the two. "" if there is no such site, and after a failure. */
const char *line_callers_label(struct line_callers *callers, uint64_t site);
void line_callers_free(struct line_callers *callers);
