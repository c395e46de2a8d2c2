/* A log keeps its first failure to itself, so an analysis asks for it once, after reading. */
#pragma once

#include "base/error.h"
#include "mpelog.h"

/* Makes the log's failure the error, and tells whether there is no error at all. */
static inline bool log_was_read(const mpelog_file *log, struct error *error) {
    return mpelog_error(log) ? fail(error, "%s", mpelog_error(log)) : !error->failed;
}
