/* Counts the mutexes that the logging library takes during plain sends and receives. */
#include "cases.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static _Thread_local int is_counting, locks;

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    static int (*_Atomic next)(pthread_mutex_t *);
    if (!next)
        next = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock");
    Dl_info caller;
    if (is_counting && dladdr(__builtin_return_address(0), &caller))
        locks += strstr(caller.dli_fname, "/libmpelog") != NULL;
    return next(mutex);
}

static int locks_in_exchanges(int count, MPI_Comm comm) {
    int data = 0;
    locks = 0;
    is_counting = 1;
    for (int tag = 0; tag < count; tag++) {
        if (world_rank() == 0)
            MPI_Send(&data, 1, MPI_INT, 1, tag, comm);
        else
            MPI_Recv(&data, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    }
    is_counting = 0;
    return locks;
}

int main(void) {
    int provided = 0;
    MPI_Comm comm;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    /* From one place, since a new call path is a first use too. */
    int counts[2];
    for (volatile int round = 0; round < 2; round++)
        counts[round] = locks_in_exchanges(1 + 99 * round, comm);
    printf("locks %s %d\n", counts[0] ? "seen" : "unseen", counts[1]);
    MPI_Finalize();
    return 0;
}
