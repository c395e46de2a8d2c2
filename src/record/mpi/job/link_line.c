#include "record/mpi/job/link_line.h"

#include <dlfcn.h>

/* The linker script refers to it, so that --as-needed keeps the library. */
__attribute__((visibility("default"))) int mpelog_anchor;

static bool is_under_mpelog_run(void) {
    if (dlsym(RTLD_DEFAULT, "mpelog_preload_state_1"))
        return true;
    dlerror(); /* not the program's error */
    return false;
}

bool link_line_logs_calls(void) {
    return mpelog_anchor == 0 || (mpelog_anchor & LINKED_FOR_CALLS) || is_under_mpelog_run();
}

/* An MPI gives one function both names. */
bool link_line_has_mpi_first(void) {
    void *found = dlsym(RTLD_DEFAULT, "MPI_Barrier");
    bool is_mpis_own = found && found == dlsym(RTLD_DEFAULT, "PMPI_Barrier");
    dlerror();
    return is_mpis_own;
}

bool link_line_echoes(void) {
    return mpelog_anchor & LINKED_FOR_ECHO;
}
