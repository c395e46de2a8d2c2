/* The kinds of finding. KIND(name) stands for the function find_name in kinds/name.c. They are
 * asked in this order, and each gets only the time that those before it have not explained
 * (cause.h). So the more specific causes come first, and the symptoms with no known cause last. */
#pragma once

#include "analysis/waits/findings/finding.h"

#define FINDING_KINDS(KIND)                                                                        \
    KIND(hang)                                                                                     \
    KIND(no_processor)                                                                             \
    KIND(file_io)                                                                                  \
    KIND(page_faults)                                                                              \
    KIND(slow_iteration)                                                                           \
    KIND(slowing_down)                                                                             \
    KIND(idle_threads)                                                                             \
    KIND(slow_host)                                                                                \
    KIND(small_messages)                                                                           \
    /* A new cause goes above this line. */                                                        \
    KIND(work)                                                                                     \
    KIND(no_processor_at_times)                                                                    \
    KIND(serialisation)                                                                            \
    KIND(wait_states)                                                                              \
    KIND(slow_calls)                                                                               \
    KIND(polling)                                                                                  \
    KIND(tracer)                                                                                   \
    /* A new kind goes above this line. */

#define DECLARE_KIND(name)                                                                         \
    void find_##name(const struct evidence *evidence, struct ranking *ranking);
FINDING_KINDS(DECLARE_KIND)
