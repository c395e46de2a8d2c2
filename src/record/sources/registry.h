/* The sources: what MPE_SOURCES can add to the log besides calls. Each is one file here, which
 * fills a struct source (source_driver/source_interface.h), and one row of registry.c. rusage.c is
 * the shortest, and the one to copy. */
#pragma once

#include "record/source_driver/source_interface.h"

/* Ends with NULL. */
extern const struct source *const source_registry[];
