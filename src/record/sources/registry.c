#include "record/sources/registry.h"

#include "base/array.h"

/* A row stands for NAME_source, which NAME.c defines. */
#define SOURCES(ROW)                                                                               \
    ROW(usage)                                                                                     \
    ROW(rusage)                                                                                    \
    ROW(papi)                                                                                      \
    ROW(perf)                                                                                      \
    ROW(callsite)                                                                                  \
    ROW(cputime)                                                                                   \
    ROW(openmp)

#define DECLARE(name) extern const struct source name##_source;
SOURCES(DECLARE)

#define ADDRESS(name) &name##_source,
const struct source *const source_registry[] = {SOURCES(ADDRESS) NULL};

// NOLINTNEXTLINE(bugprone-sizeof-expression): the rows are pointers.
_Static_assert(COUNT_OF(source_registry) - 1 <= MOST_SOURCES, "raise MOST_SOURCES");
