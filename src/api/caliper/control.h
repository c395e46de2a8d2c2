/* Starting the log for annotations, Caliper's settings, and notices about their use. */
#pragma once

#include "record/notices/say.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Comes before each thread's first annotation. */
void control_start(void);
/* True once for each flag, in one process of a job. */
bool control_may_say(atomic_flag *has_said);

#define SAY_ONCE(...)                                                                              \
    do {                                                                                           \
        static atomic_flag has_said = ATOMIC_FLAG_INIT;                                            \
        if (control_may_say(&has_said))                                                            \
            say(__VA_ARGS__);                                                                      \
    } while (0)
