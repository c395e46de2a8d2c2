/* The page as one file, with as much of a log in it as a size allows. */
#pragma once

#include "export/common/export.h"

enum { REPORT_LEAST_SIZE = 400 * 1000, REPORT_MOST_SIZE = 200 * 1000 * 1000 };

struct report_options {
    const char *log_path, *scratch_directory;
    size_t most_size;
};

/* Takes those options. The export's advice tells what the timeline holds, if that is not all. */
bool report_write(const struct export *export);
