/* A ring whose every call is known. Rank r sends r + 1 ints, then r + 2 doubles, to the next. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 64, BLOCKING_TAG = 100, NONBLOCKING_TAG = 7 };

int main(int argc, char **argv) {
    int rank, ranks, numbers[ROOM] = {0}, received[ROOM] = {0}, sum = 0, count = 0;
    double out[ROOM] = {0}, in[ROOM] = {0};
    MPI_Request requests[2];
    MPI_Status status, statuses[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    numbers[0] = rank * rank;
    out[0] = rank + 0.5;

    MPI_Irecv(received, ROOM, MPI_INT, MPI_ANY_SOURCE, BLOCKING_TAG + previous, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Send(numbers, rank + 1, MPI_INT, next, BLOCKING_TAG + rank, MPI_COMM_WORLD);
    MPI_Wait(&requests[0], &status);
    MPI_Get_count(&status, MPI_INT, &count);

    MPI_Isend(out, rank + 2, MPI_DOUBLE, next, NONBLOCKING_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv(in, ROOM, MPI_DOUBLE, previous, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    requests[1] = MPI_REQUEST_NULL;
    MPI_Waitall(2, requests, statuses);

    MPI_Send(numbers, 3, MPI_INT, MPI_PROC_NULL, 9, MPI_COMM_WORLD);
    MPI_Bcast(numbers, 5, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();

    printf("rank %d: %d from %d with tag %d, count %d, %.1f, %d, sum %d\n", rank, received[0],
           status.MPI_SOURCE, status.MPI_TAG, count, in[0], numbers[0], sum);
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
