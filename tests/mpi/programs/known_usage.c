/* Uses known amounts of time, memory and I/O, for the source `usage`. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "burning.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 5, PAGES = 300, WRITES = 100, READS = 7, SIZE = 64, THREADS = 24, LAST_FILE = 1024 };

static pthread_barrier_t all_there;
static volatile int is_over;

static void work(void) {
    char data[SIZE] = {0};
    long page = sysconf(_SC_PAGESIZE);
    char *fresh =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, PAGES * page, MADV_NOHUGEPAGE);
    memset(fresh, 1, PAGES * page);
    munmap(fresh, PAGES * page);
    int file = open("data", O_RDWR | O_CREAT, 0600);
    for (int count = 0; count < WRITES; count++)
        sink = write(file, data, SIZE);
    for (int count = 0; count < READS; count++)
        sink = pread(file, data, SIZE, 0);
    close(file);
    burn(5 * MS);
    usleep(15000);
}

/* The work lies between MPI_Bcast and MPI_Reduce. The barriers fill many buffers. */
static void steps(int closes_descriptors) {
    int value = 0;
    for (int step = 0; step < STEPS; step++) {
        for (int count = 0; count < 30000; count++)
            MPI_Barrier(MPI_COMM_SELF);
        /* Those of MPI have low numbers. */
        for (int file = LAST_FILE / 2; closes_descriptors && file < LAST_FILE; file++)
            close(file);
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_SELF);
        work();
        MPI_Reduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_SELF);
    }
}

static void long_gaps(void) {
    for (int step = 0; step < 500; step++) {
        MPI_Barrier(MPI_COMM_SELF);
        usleep(1000);
    }
}

static void *spin(void *unused) {
    while (!is_over)
        sink++;
    return unused;
}

static void bind_to(int cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *sleep_on(void *unused) {
    pause();
    return unused;
}

/* Rank 1 ends with a second thread. */
static void stay_bound(int cpu) {
    int rank;
    pthread_t second;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bind_to(cpu);
    if (rank == 1)
        pthread_create(&second, NULL, sleep_on, NULL);
}

static void share_a_processor(void) {
    pthread_t rival;
    bind_to(sched_getcpu());
    pthread_create(&rival, NULL, spin, NULL);
    MPI_Barrier(MPI_COMM_SELF);
    burn(60 * MS);
    MPI_Barrier(MPI_COMM_SELF);
    is_over = 1;
    pthread_join(rival, NULL);
}

static long count_descriptors(void) {
    long count = 0;
    for (int file = 0; file < LAST_FILE; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static void *call_and_stay(void *unused) {
    int found;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    pthread_barrier_wait(&all_there);
    pthread_barrier_wait(&all_there);
    return unused;
}

static void many_threads(void) {
    pthread_t threads[THREADS];
    long before = count_descriptors();
    pthread_barrier_init(&all_there, NULL, THREADS + 1);
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, call_and_stay, NULL);
    pthread_barrier_wait(&all_there);
    tell("descriptors", count_descriptors() - before);
    pthread_barrier_wait(&all_there);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
}

int main(int count, char **words) {
    int level;
    MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &level);
    if (strcmp(words[1], "threads") == 0)
        many_threads();
    else if (strcmp(words[1], "bound") == 0)
        stay_bound((int)strtol(words[2], NULL, 10));
    else if (strcmp(words[1], "gaps") == 0)
        long_gaps();
    else if (strcmp(words[1], "shared") == 0)
        share_a_processor();
    else
        steps(strcmp(words[1], "closing") == 0);
    return MPI_Finalize();
}
