/* Takes MPI_Init by dlsym: from the library that is named, or else from the whole process. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank = 0, sent = 42, received = 0;
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : RTLD_DEFAULT;
    ((int (*)(int *, char ***))dlsym(library, "MPI_Init"))(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv(&sent, 1, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 7, &received, 1, MPI_INT,
                 rank == 1 ? 0 : MPI_PROC_NULL, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        printf("received %d\n", received);
    MPI_Finalize();
    return 0;
}
