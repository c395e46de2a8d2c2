/* What the library does as it is loaded and unloaded, before and after any MPI call. */
#include "base/own_stack.h"
#include "record/mpi/handshake/traced_ranks.h"
#include "record/mpi/job/tracing.h"
#include "record/notices/say.h"
#include "record/preload/mark.h"

#include <dlfcn.h>

/* Tells `mpelog run` that a program has the library already. */
MARK_THIS_OBJECT(MARK_LIBRARY);

#if defined(OPEN_MPI)
static const char own_mpi[] = "Open MPI", other_mpi[] = "MPICH";
#else
static const char own_mpi[] = "MPICH", other_mpi[] = "Open MPI";
#endif

/* Handles are pointers in Open MPI and integers in MPICH and its kin, so a mix would crash. */
static bool fits_the_programs_mpi(void *displaced_mpi) {
    enum { LONGEST_VERSION_OF_ANY_MPI = 16384 };
    static char version[LONGEST_VERSION_OF_ANY_MPI];
    int length = 0;
    int (*get_version)(char *, int *) = PMPI_Get_library_version;
    if (displaced_mpi)
        get_version = (int (*)(char *, int *))dlsym(displaced_mpi, "PMPI_Get_library_version");
    if (get_version)
        get_version(version, &length);
    if (!strstr(version, other_mpi) || strstr(version, own_mpi))
        return true;
    say("not tracing: this libmpelog is built for %s, but the program uses %s; build mpelog with "
        "that MPI's compiler (make MPICC=...)",
        own_mpi, other_mpi);
    return false;
}

static bool is_fitting;

/* The shim of `mpelog run` calls it before the first use of each Fortran routine. */
__attribute__((visibility("default"))) void mpelog_redirect(void);
void mpelog_redirect(void) {
    if (is_fitting)
        imports_redirect();
}

static void prepare(void *unused) {
    (void)unused;
    void *displaced_mpi = imports_displaced_mpi();
    is_fitting = fits_the_programs_mpi(displaced_mpi);
    if (is_fitting) {
        imports_redirect();
    } else {
        tracing_disable();
        imports_bypass(displaced_mpi);
    }
}

__attribute__((constructor)) static void on_load(void) {
    call_on_own_stack(prepare, NULL);
}

__attribute__((destructor)) static void on_unload(void) {
    tracing_at_exit();
    traced_ranks_withdraw();
}
