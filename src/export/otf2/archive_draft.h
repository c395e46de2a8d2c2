/* An OTF2 archive is three things: NAME.otf2, NAME.def and the directory NAME. They are written
 * in a directory of their own, and take the place of an earlier archive only when complete. */
#pragma once

#include "base/error.h"
#include "base/files.h"

/* What the archive is called inside `draft`. No file of it holds its name. */
#define DRAFT_NAME "new"

struct archive_draft {
    struct path directory, stem, draft; /* the stem is the path of NAME */
    bool made_directory;
    struct error *error;
};

/* `output` is NAME.otf2, or a directory for traces.otf2. Refuses to replace what is no archive. */
bool archive_draft_prepare(struct archive_draft *archive, const char *output, struct error *error);
/* Publishes the archive unless the error is set, and removes the draft either way. */
bool archive_draft_finish(struct archive_draft *archive);
