#include "export/formats.h"

#include "export/svg/svg.h"
#include "export/text/folded.h"

#include <string.h>
#include <strings.h>

const struct export_format export_formats[] = {
    {"csv", ".csv", EXPORT_TEXT, true, export_csv},
    {"jsonl", ".jsonl", EXPORT_TEXT, true, export_jsonl},
    {"perfetto", ".json", EXPORT_TEXT, true, export_perfetto},
    {"folded", ".folded", EXPORT_TEXT, true, export_folded},
    {"folded-states", ".folded", EXPORT_TEXT, true, export_folded_states},
    {"svg", ".svg", EXPORT_TEXT, true, export_svg},
    {"otf2", ".otf2", EXPORT_BY_NAME, false, export_otf2},
    {"clog2", ".clog2", EXPORT_BINARY, false, export_clog2},
    {"alog", ".alog", EXPORT_TEXT, false, export_alog},
    {"slog", ".slog", EXPORT_BY_NAME, false, export_slog},
};
const size_t export_format_count = COUNT_OF(export_formats);

static const char gzip_ending[] = ".gz";

const struct export_format *export_format_named(const char *name) {
    for (size_t index = 0; index < export_format_count; index++)
        if (strcasecmp(name, export_formats[index].name) == 0)
            return &export_formats[index];
    return NULL;
}

static bool ends_with(const char *text, size_t size, const char *ending) {
    size_t wanted = strlen(ending);
    return size >= wanted && strncasecmp(text + size - wanted, ending, wanted) == 0;
}

bool export_path_is_gzipped(const char *path) {
    return ends_with(path, strlen(path), gzip_ending);
}

const struct export_format *export_format_of_path(const char *path) {
    size_t size = strlen(path) - (export_path_is_gzipped(path) ? strlen(gzip_ending) : 0);
    for (size_t index = 0; index < export_format_count; index++)
        if (ends_with(path, size, export_formats[index].ending))
            return &export_formats[index];
    return NULL;
}
