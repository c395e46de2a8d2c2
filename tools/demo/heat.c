/* Heat spreads along a rod that the ranks share. Every MPI call is logged with no change to the
   program; the MPE calls add two states of the program's own. */
#include <mpe.h>
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 100000, STEPS = 100, STEPS_BETWEEN_SUMS = 20 };

struct state {
    int start, end;
};

/* Cells 0 and CELLS + 1 are copies of the neighbours' edges. */
static double rod[CELLS + 2];

static struct state describe(const char *name, const char *color) {
    struct state state;
    MPE_Log_get_state_eventIDs(&state.start, &state.end);
    MPE_Describe_state(state.start, state.end, name, color);
    return state;
}

static void exchange_edges(int left, int right) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&rod[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&rod[CELLS + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(&rod[CELLS], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    MPI_Send(&rod[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, statuses);
}

static void diffuse(void) {
    double before = rod[0];
    for (int cell = 1; cell <= CELLS; cell++) {
        double here = rod[cell];
        rod[cell] = (before + 2 * here + rod[cell + 1]) / 4;
        before = here;
    }
}

static double total_heat(void) {
    double own = 0;
    double total = 0;
    for (int cell = 1; cell <= CELLS; cell++)
        own += rod[cell];
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv) {
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct state exchanging = describe("exchange", "red");
    struct state computing = describe("compute", "green");

    for (int cell = 1; cell <= CELLS; cell++)
        rod[cell] = rank == 0 ? 100 : 20;

    double heat = 0;
    for (int step = 1; step <= STEPS; step++) {
        MPE_Log_event(exchanging.start, step, NULL);
        exchange_edges((rank + ranks - 1) % ranks, (rank + 1) % ranks);
        MPE_Log_event(exchanging.end, step, NULL);

        MPE_Log_event(computing.start, step, NULL);
        diffuse();
        MPE_Log_event(computing.end, step, NULL);

        if (step % STEPS_BETWEEN_SUMS == 0)
            heat = total_heat();
    }

    if (rank == 0)
        printf("mean temperature after %d steps: %.3f\n", STEPS, heat / CELLS / ranks);
    MPI_Finalize();
    return 0;
}
