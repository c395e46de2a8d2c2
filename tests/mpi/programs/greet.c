/* Rank 0 sends rank 1 one message. The first argument, if any, is the exit status. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void greet(void) {
    int rank;
    int sent = 42;
    int received = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Twelve arguments: some travel in registers and some on the stack. */
    MPI_Sendrecv(&sent, 1, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 7, &received, 1, MPI_INT,
                 rank == 1 ? 0 : MPI_PROC_NULL, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        printf("received %d\n", received);
    MPI_Finalize();
}

int main(int argc, char **argv) {
    greet();
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
