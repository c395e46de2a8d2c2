/* The program of doc/guide/tutorial.md: an iteration over the rows of a triangular matrix. It is
 * slow as it stands, and fast with the argument "cyclic". Sleeping stands in for the arithmetic, so
 * that four ranks behave alike on any number of cores. */
#include <caliper/cali.h>
#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

enum { ROWS = 1000, STEPS = 20, NS_PER_ELEMENT = 400 };

static int owner_of(int row, int ranks, bool is_cyclic) {
    return is_cyclic ? row % ranks : row * ranks / ROWS;
}

static void exchange(int rank, int ranks) {
    static double sent[100], received[100];
    CALI_MARK_BEGIN("exchange");
    MPI_Sendrecv(sent, 100, MPI_DOUBLE, (rank + 1) % ranks, 0, received, 100, MPI_DOUBLE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CALI_MARK_END("exchange");
}

static void update(int rank, int ranks, bool is_cyclic) {
    CALI_MARK_BEGIN("update");
    long elements = 0;
    for (int row = 0; row < ROWS; row++)
        if (owner_of(row, ranks, is_cyclic) == rank)
            elements += row + 1;
    nanosleep(&(struct timespec){.tv_nsec = elements * NS_PER_ELEMENT}, NULL);
    CALI_MARK_END("update");
}

static void sum_residual(void) {
    double own = 1, total;
    CALI_MARK_BEGIN("residual");
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CALI_MARK_END("residual");
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool is_cyclic = argc > 1 && strcmp(argv[1], "cyclic") == 0;

    CALI_MARK_LOOP_BEGIN(steps, "steps");
    for (int step = 0; step < STEPS; step++) {
        CALI_MARK_ITERATION_BEGIN(steps, step);
        exchange(rank, ranks);
        update(rank, ranks, is_cyclic);
        sum_residual();
        CALI_MARK_ITERATION_END(steps);
    }
    CALI_MARK_LOOP_END(steps);

    MPI_Finalize();
    return 0;
}
