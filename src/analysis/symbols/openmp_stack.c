#include "analysis/symbols/openmp_stack.h"

#include <string.h>

/* Such as omp_get_wtime, which waits for no thread. */
static bool is_query(const char *function) {
    return function && strncmp(function, "omp_get_", strlen("omp_get_")) == 0;
}

static enum openmp_activity activity_of(struct code code) {
    if (code.owner >= OWNER_MPI)
        return OPENMP_CALLS_MPI;
    return code.owner == OWNER_OPENMP && !is_query(code.called) ? OPENMP_SPINS : OPENMP_WORKS;
}

struct openmp_stack openmp_stack_of(struct program_code *program, struct symbols *symbols,
                                    uint64_t stack) {
    struct openmp_stack found = {.activity = activity_of(code_of_stack(program, stack))};
    uint64_t outermost = 0; /* of the program's sites since the runtime's last */
    for (const struct source_place *place; (place = symbols_place(symbols, stack));
         stack = place->site.caller) {
        enum code_owner owner = remembered_owner(program, place);
        if (owner == OWNER_PROGRAM) {
            found.caller = found.is_in_runtime && !outermost ? stack : found.caller;
            outermost = stack;
        } else if (owner == OWNER_OPENMP && (outermost || found.activity == OPENMP_SPINS)) {
            found.is_in_runtime = true;
            found.body = outermost ? outermost : found.body;
            found.caller = outermost = 0;
        }
    }
    return found;
}
