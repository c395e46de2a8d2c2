/* Passes messages both ways round a ring, and logs events between two readings of the real clock,
 * which go to truth-RANK. Arguments: the rounds, and how many lie between clock measurements. */
#include <dlfcn.h>
#include <inttypes.h>
#include <mpe.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PAUSE_NS = 4000000, EVENTS_A_ROUND = 3 };

/* Straight from libc, past any preloaded clock. */
static int64_t real_ns(void) {
    static int (*real_clock)(clockid_t, struct timespec *);
    if (!real_clock)
        real_clock = (int (*)(clockid_t, struct timespec *))dlsym(dlopen("libc.so.6", RTLD_LAZY),
                                                                  "clock_gettime");
    struct timespec now;
    real_clock(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void shift(int to, int from) {
    MPI_Sendrecv(NULL, 0, MPI_BYTE, to, 0, NULL, 0, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    long rounds = strtol(argv[1], NULL, 10), sync_interval = strtol(argv[2], NULL, 10);
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char path[32];
    snprintf(path, sizeof path, "truth-%d", rank);
    FILE *truth = fopen(path, "w");
    if (!truth)
        return 1;
    for (long round = 1; round <= rounds; round++) {
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
        for (int event = 0; event < EVENTS_A_ROUND; event++) {
            int64_t before = real_ns();
            MPE_Log_event(1, 0, NULL);
            int64_t after = real_ns();
            fprintf(truth, "%" PRId64 " %" PRId64 "\n", before, after);
        }
        shift((rank + 1) % ranks, (rank + ranks - 1) % ranks);
        shift((rank + ranks - 1) % ranks, (rank + 1) % ranks);
        if (sync_interval > 0 && round % sync_interval == 0)
            MPE_Log_sync_clocks();
    }
    fclose(truth);
    MPI_Finalize();
    return 0;
}
