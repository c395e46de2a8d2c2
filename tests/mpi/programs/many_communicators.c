/* many_communicators COUNT: makes, uses and frees that many, and prints how much the heap has grown
 * since the first tenth. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long heap_size(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0, early_size = 0;
    MPI_Group everyone;
    MPI_Init(NULL, NULL);
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    for (long turn = 0; turn < count; turn++) {
        MPI_Comm comm;
        MPI_Request request;
        if (turn == count / 10)
            early_size = heap_size();
        if (turn % 3 == 0)
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        else if (turn % 3 == 1)
            MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
        else
            MPI_Comm_create_group(MPI_COMM_WORLD, everyone, 0, &comm);
        MPI_Comm_set_name(comm, "one of many");
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
    printf("%ld\n", heap_size() - early_size);
    return MPI_Finalize();
}
