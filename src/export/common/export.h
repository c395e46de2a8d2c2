/* What every writer of an outside format is given. The table of formats is in formats.h, so that
 * the logging library can link single writers with zlib and libc alone. */
#ifndef EXPORT_COMMON_EXPORT_H
#define EXPORT_COMMON_EXPORT_H

#include "base/error.h"
#include "model/filter.h"

#include <signal.h>

enum { EXPORT_LOSS_KINDS = 24 };

struct export_loss {
    const char *what;
    uint64_t count;
};

/* What the user is told after an export that went well. Starts as zeros. */
struct export_notes {
    struct export_loss losses[EXPORT_LOSS_KINDS];
    size_t loss_count;
    char advice[256]; /* a line of its own, or "" */
};

struct export {
    mpelog_file *log;
    const struct filter *filter;
    int descriptor;                    /* may be a pipe; -1 for a format that writes by name */
    const char *output_name;           /* for messages; the path for a format that writes by name */
    const char *scratch_directory;     /* for what is too large for memory */
    bool to_terminal;                  /* users' text must then be made printable */
    bool is_gzipped;                   /* an export_stream sees to this */
    const volatile sig_atomic_t *stop; /* may be NULL; once it is not 0, the export fails */
    struct export_notes *notes;
    struct error *error;
};

/* Writes all of the data to the export's descriptor. */
bool export_bytes(const struct export *export, const void *data, size_t size);
/* False after a failure of the export or of reading its log, which it makes the export's own. */
bool export_goes_on(const struct export *export);

#define LOSS_NOT_UTF8 "texts that are not UTF-8"

/* Counts what the format cannot hold. `what` is a constant plural, such as "counter readings". */
void export_lose(const struct export *export, const char *what, uint64_t count);

struct export_line {
    char text[ERROR_TEXT_SIZE];
};

/* "alog cannot hold: counter readings (1,200), texts of states (3)", or "" if nothing was lost. */
struct export_line export_loss_line(const struct export_notes *notes, const char *format_name);

bool export_csv(const struct export *export);
bool export_jsonl(const struct export *export);
bool export_perfetto(const struct export *export);
bool export_otf2(const struct export *export);
bool export_slog(const struct export *export);
bool export_clog2(const struct export *export);
bool export_alog(const struct export *export);

#endif
