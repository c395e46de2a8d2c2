/* A few calls of each kind on 2 ranks. With an argument, some are made while logging is paused. */
#include <mpi.h>

static void pass(int rank, int count) {
    int data[4] = {0};
    if (rank == 0)
        MPI_Send(data, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(data, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pause_now_and_then(int rank) {
    MPI_Comm copy;
    MPI_Pcontrol(0);
    pass(rank, 2);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Barrier(copy);
    if (rank == 1)
        MPI_Pcontrol(1);
    pass(rank, 3);
    if (rank == 0)
        MPI_Pcontrol(2);
    pass(rank, 4);
    MPI_Bcast(&rank, 1, MPI_INT, 1, copy);
    MPI_Pcontrol(0);
}

int main(int argc, char **argv) {
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pass(rank, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (argc > 1)
        pause_now_and_then(rank);
    MPI_Finalize();
    return 0;
}
