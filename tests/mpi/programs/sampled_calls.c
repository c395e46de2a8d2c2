/* Spends CPU time in and between pauses, and in calls that are mostly the wrapper's own work. */
#include "burning.h"

#include <mpi.h>
#include <pthread.h>
#include <string.h>

#if defined(LINKED)
#include <mpe.h>
#endif

static int uses_mpe;
static long spent_in_view;
static pthread_barrier_t turn;

static void set_logging(int is_on) {
#if defined(LINKED)
    if (uses_mpe) {
        is_on ? MPE_Start_log() : MPE_Stop_log();
        return;
    }
#endif
    MPI_Pcontrol(is_on);
}

static KEPT long unwanted(long ns) {
    return burn(ns) + 1;
}

static KEPT long wanted(long ns) {
    return burn(ns);
}

/* Of samples every 100 ms, two fall in a pause and two soon after one. */
enum { ROUNDS = 2, WANTED_NS = 60 * MS, UNWANTED_NS = 160 * MS };

static void *follow_rounds(void *spent) {
    /* From here on it is sampled, though it begins in a pause. */
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Wait(&none, MPI_STATUS_IGNORE);
    for (int round = 0; round < ROUNDS; round++) {
        unwanted(UNWANTED_NS);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        *(long *)spent += wanted(WANTED_NS);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

static void pauses(void) {
    pthread_t other;
    long spent_by_other = 0;
    pthread_barrier_init(&turn, NULL, 2);
    set_logging(0);
    pthread_create(&other, NULL, follow_rounds, &spent_by_other);
    for (int round = 0; round < ROUNDS; round++) {
        unwanted(UNWANTED_NS);
        pthread_barrier_wait(&turn);
        set_logging(1);
        pthread_barrier_wait(&turn);
        spent_in_view += wanted(WANTED_NS);
        pthread_barrier_wait(&turn);
        set_logging(0);
        pthread_barrier_wait(&turn);
    }
    pthread_join(other, NULL);
    tell("thread0", spent_in_view);
    tell("thread1", spent_by_other);
}

static KEPT void sends(void) {
    for (long began = cpu_ns(); cpu_ns() - began < 100 * MS;)
        for (int step = 0; step < 1000; step++)
            MPI_Send(&step, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static KEPT void polls(void) {
    for (long began = cpu_ns(); cpu_ns() - began < 100 * MS;)
        for (int step = 0, flag; step < 1000; step++)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static KEPT void slow_sum(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)in, (void)out, (void)count, (void)type;
    burn(60 * MS);
    MPI_Barrier(MPI_COMM_SELF);
    sink = 0;
}

static KEPT void reduces(void) {
    MPI_Op op;
    int in = 0, out = 0;
    MPI_Op_create(slow_sum, 1, &op);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
    MPI_Op_free(&op);
}

int main(int argc, char **argv) {
    int level;
    int makes_calls = strcmp(argv[1], "calls") == 0;
    uses_mpe = strcmp(argv[1], "stops") == 0;
    MPI_Init_thread(&argc, &argv, makes_calls ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
    if (makes_calls) {
        sends();
        polls();
        reduces();
    } else {
        pauses();
    }
    MPI_Finalize();
    return 0;
}
