/* What a sample's stack says about OpenMP. The compiler moves the body of a parallel region into a
 * function that the runtime calls, so the order of the frames tells all, and the runtime may be
 * stripped. Of nested regions the outermost counts. */
#pragma once

#include "analysis/symbols/program_code.h"

enum openmp_activity { OPENMP_WORKS, OPENMP_SPINS, OPENMP_CALLS_MPI };

struct openmp_stack {
    enum openmp_activity activity; /* all time in the runtime counts as spinning */
    bool is_in_runtime;            /* at any depth; if not, the code is serial */
    uint64_t body;                 /* the site in the region's function, or 0 */
    uint64_t caller; /* the program's site that called the runtime; 0 on the runtime's threads */
};

struct openmp_stack openmp_stack_of(struct program_code *program, struct symbols *symbols,
                                    uint64_t stack);
