/* Numbers the places in the code that calls and samples refer to, and defines them in the log. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_SITES = 1 << 17 };

/* Needs modules_enter. `path` has an address within each instruction, the innermost first, as they
 * were in that generation of the modules. 0 if the run has no room for another site. */
uint32_t site_of_path(const uintptr_t *path, size_t depth, uint64_t generation);
/* Needs modules_enter. */
size_t sites_count(void);
/* For a new run. */
void sites_forget(void);
