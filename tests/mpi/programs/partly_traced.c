/* Starts with a call that a tracer's handshake could be taken for, and prints a sum that is 21 for
 * each rank. Usage: partly_traced sum|dup|wildcard */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request request;
    int own = 21, sum = 0, is_there = 0;
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "dup") == 0)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int look = 0; strcmp(argv[1], "wildcard") == 0 && look < 300 && !is_there; look++) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &is_there, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    if (strcmp(argv[1], "wildcard") == 0) {
        printf("found %d\n", is_there);
        fflush(stdout);
    }
    MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("sum %d\n", sum);
    return MPI_Finalize();
}
