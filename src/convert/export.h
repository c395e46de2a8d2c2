/* The outside formats that a log can be written in. */
#ifndef CONVERT_EXPORT_H
#define CONVERT_EXPORT_H

#include "base/error.h"
#include "model/filter.h"

struct export {
    mpelog_file *log;
    const struct filter *filter;
    int descriptor;
    const char *output_name; /* for messages */
    bool to_terminal;        /* users' text must then be made printable */
    struct error *error;
};

struct export_format {
    const char *name, *ending;
    bool (*write)(const struct export *export);
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;

/* Both ignore case, and return NULL if no format fits. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_of_path(const char *path);

/* Writes all of the data to the export's descriptor, which may be a pipe. */
bool export_bytes(const struct export *export, const void *data, size_t size);

bool export_csv(const struct export *export);

#endif
