/* Finds a format of common/format_list.h by its name, or by the ending of a path. */
#pragma once

#include "export/common/export.h"

struct export_format {
    bool (*write)(const struct export *export);
    const char *name, *ending;
    unsigned traits; /* of enum format_trait */
    const char *purpose;
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;

/* All three ignore case. The first two return NULL if no format fits. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_of_path(const char *path);
bool export_path_is_gzipped(const char *path);
