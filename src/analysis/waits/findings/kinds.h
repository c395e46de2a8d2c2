/* The kinds of finding. KIND(name) stands for the function find_name in kinds/name.c. Of two equal
 * offers, that of the earlier kind wins. */
#pragma once

#include "analysis/waits/findings/finding.h"

#define FINDING_KINDS(KIND)                                                                        \
    KIND(hang)                                                                                     \
    KIND(wait_states)                                                                              \
    KIND(slow_calls)                                                                               \
    KIND(polling)                                                                                  \
    KIND(tracer)                                                                                   \
    /* A new kind goes above this line. */

#define DECLARE_KIND(name)                                                                         \
    void find_##name(const struct evidence *evidence, struct ranking *ranking);
FINDING_KINDS(DECLARE_KIND)
