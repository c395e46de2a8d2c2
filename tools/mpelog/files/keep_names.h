/* Adds to a log the names of its functions and lines, while its binaries can still be found. */
#pragma once

#include <stdint.h>

/* The log is replaced by a copy with a longer table of symbols, and with the same owner, mode and
 * time. Nothing is done or said if there is nothing to add, if the log is over `most_size`, or if
 * the copy could not stand in for it in every way. */
void keep_names(const char *path, uint64_t most_size);
