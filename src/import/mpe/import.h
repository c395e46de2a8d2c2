/* Makes a log of the files that MPE wrote: CLOG2, CLOG and ALOG. See doc/reference/import.md.
 *
 * All three hold numbered events, and descriptions that say which numbers start and end a state. A
 * description may stand anywhere in the file, so an import goes in stages:
 *
 *  1. import.c recognizes the format. Its reader (X_reader.c) hands events to events.c,
 *     descriptions to names.c and communicators to comms.c. Damage is skipped and counted.
 *  2. numbers.c names the numbers of MPE's own wrappers, if the file has not described them.
 *  3. pairs.c pairs starts with ends into states, and sends with receives into messages.
 *  4. write_log.c sorts these records and gives them to the builder.
 *
 * Times stay as the file has them, so the merge, which corrects clocks, plays no part. */
#pragma once

#include "base/error.h"
#include "mpelog.h"

enum import_kind {
    IMPORT_NOTHING, /* one of our logs, or nothing that is known */
    IMPORT_REFUSED, /* a known kind that cannot be read, about which an import says more */
    IMPORT_WHOLE_RUN,
    IMPORT_ONE_RANK /* an unmerged CLOG2 file */
};

/* Goes by the content. */
enum import_kind import_kind_of(const char *path);

struct import_request {
    const char *const *paths; /* one file, or unmerged files of one run */
    size_t path_count;
    const char *scratch_directory; /* nothing there has a name */
    struct error *error;
    struct error damage; /* set, as a line that names the first place, if something is lost */
};

/* Writes into an open, empty file. `name` is for messages. */
bool import_into(struct import_request *request, int file, const char *name);
/* The same into scratch, which goes when the log is closed. NULL on failure. */
mpelog_file *import_open(struct import_request *request);
