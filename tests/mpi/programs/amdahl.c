/* The ranks share 600 ms of CPU time in `divided`, and each spends 200 ms in `repeated`. */
#include <mpi.h>
#include <time.h>

enum { STEPS = 4 };

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define SPIN(ms)                                                                                   \
    for (double end = cpu_ms() + (ms); cpu_ms() < end;)                                            \
        for (volatile int count = 0; count < 1000000; count++)

__attribute__((noinline)) static void divided(int ranks) {
    SPIN(600.0 / STEPS / ranks) {
    }
}

__attribute__((noinline)) static void repeated(void) {
    SPIN(200.0 / STEPS) {
    }
}

int main(int argc, char **argv) {
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < STEPS; step++) {
        divided(ranks);
        repeated();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
