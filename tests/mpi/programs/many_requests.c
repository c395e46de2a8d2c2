/* many_requests COUNT: rank 1 has that many receives outstanding, and completes the later half
 * first. Message n has n % 7 bytes. */
#include <mpi.h>
#include <stdlib.h>

enum { SIZES = 7, BATCH = 1000 };

int main(int argc, char **argv) {
    int rank, count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2;
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* or gcc takes it for an empty array */
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Request *requests = calloc(count, sizeof(MPI_Request));
    char(*buffers)[SIZES] = calloc(count, SIZES);
    for (int index = 0; rank == 1 && index < count; index++)
        MPI_Irecv(buffers[index], SIZES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[index]);
    MPI_Barrier(MPI_COMM_WORLD);
    /* A synchronous send now and then keeps MPI's own queues short. */
    for (int index = 0; rank == 0 && index < count; index++)
        (index % BATCH ? MPI_Send : MPI_Ssend)(buffers, index % SIZES, MPI_CHAR, 1, 0,
                                               MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Waitall(count / 2, requests + count / 2, ignored);
        MPI_Waitall(count / 2, requests, ignored);
    }
    free(requests);
    free(buffers);
    return MPI_Finalize();
}
