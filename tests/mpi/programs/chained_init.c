/* An interposer that passes MPI_Init on to the next in line. */
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) {
    puts("chained init");
    return ((int (*)(int *, char ***))dlsym(RTLD_NEXT, "MPI_Init"))(argc, argv);
}
