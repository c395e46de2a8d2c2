/* Where the tool's working files go. The usual place holds the spools, so it may well be full. */
#pragma once

#include "base/files.h"

/* Where spools go on this host. */
struct path temporary_directory(void);
/* That directory if it has room for `size` bytes, or else the one with most room. */
struct path scratch_directory(uint64_t size);
/* The directory with most room on another disk than `first`, for when that one is full. */
struct path spare_directory(const char *first);
