/* 16 steps that sleep, with a solver of varying length. Step 11 of rank 1 sleeps far longer. */
#include <mpi.h>
#include <unistd.h>

static volatile int sums;

__attribute__((noinline)) static void sum(void) {
    int one = 1;
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    sums += one;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sum();
    for (int step = 0; step < 16; step++) {
        usleep(rank == 1 && step == 11 ? 900000 : 2000);
        for (volatile int sweep = 0; sweep < 2 + step * 7 % 5; sweep++) {
            usleep(1000);
            sum();
        }
        sum();
    }
    MPI_Finalize();
}
