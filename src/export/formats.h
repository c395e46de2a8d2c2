/* Finds a format of common/format_list.h by its name, or by the ending of a path. */
#pragma once

#include "export/common/export.h"

#include <string.h>
#include <strings.h>

struct export_format {
    bool (*write)(const struct export *export);
    const char *name, *ending;
    unsigned traits; /* of enum format_trait */
    const char *purpose;
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;

/* Both ignore case, and return NULL if no format fits. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_of_path(const char *path);

#define GZIP_ENDING ".gz"

/* Inline, so that a program that only asks this does not link every writer. */
static inline bool export_path_is_gzipped(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, GZIP_ENDING) == 0;
}
