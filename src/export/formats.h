/* The formats that a log can be written in. */
#ifndef EXPORT_FORMATS_H
#define EXPORT_FORMATS_H

#include "export/common/export.h"

enum export_medium {
    EXPORT_TEXT,   /* goes to the descriptor */
    EXPORT_BINARY, /* likewise, but never to a terminal */
    EXPORT_BY_NAME /* makes its own files, and replaces older ones only when they are complete */
};

struct export_format {
    const char *name, *ending;
    enum export_medium medium;
    bool may_be_gzipped; /* it writes through an export_stream, so ".gz" may follow the ending */
    bool (*write)(const struct export *export);
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;

/* All three ignore case. The first two return NULL if no format fits. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_of_path(const char *path);
bool export_path_is_gzipped(const char *path);

#endif
