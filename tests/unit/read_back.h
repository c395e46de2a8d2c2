/* Reads logs back, for comparison with one another. */
#pragma once

#include "sample_log.h"

/* The log has passed its check. */
mpelog_file *open_sound_log(const char *path);
/* In the order of queries. A name becomes the hash of its text, and texts become "". */
sample_records read_plain_records(mpelog_file *log);
/* The sum of the rows with this key. */
uint64_t warning_count(mpelog_file *log, const char *key);
