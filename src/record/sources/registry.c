#include "record/source_driver/source_interface.h"

extern const struct source rusage_source, papi_source, perf_source, callsite_source, cputime_source;

const struct source *const source_registry[] = {&rusage_source,   &papi_source,    &perf_source,
                                                &callsite_source, &cputime_source, NULL};

// NOLINTNEXTLINE(bugprone-sizeof-expression): the rows are pointers.
_Static_assert(COUNT_OF(source_registry) - 1 <= MOST_SOURCES, "raise MOST_SOURCES");
