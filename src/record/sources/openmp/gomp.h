/* Follows GCC's runtime, which has no interface for tools. The program's calls to it are sent
 * through functions that log the states and pass the calls on. They add no synchronisation. */
#pragma once

#include "record/process/slots.h"

/* Takes the runtime at that path, unless it has one. Returns whether the calls of every object go
 * there. `is_alone` says that the process has no other runtime. */
bool gomp_bind(const char *path, bool is_alone);
/* For slots_rewrite, after gomp_bind. */
slot_chooser gomp_hook;

/* Why some or all of its states are not logged, or NULL. */
const char *gomp_obstacle(void);
