/* Has no OpenMP itself, and loads openmp_cases.c as a library. */
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    void (*napping)(void) = (void (*)(void))dlsym(dlopen(arguments[1], RTLD_LAZY), "napping");
    /* Longer than the pause between two looks for new libraries. */
    usleep(150000);
    MPI_Barrier(MPI_COMM_WORLD);
    napping();
    MPI_Finalize();
}
