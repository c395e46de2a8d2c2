#include "record/mpi/handshake/handshake.h"

#include "base/process.h"
#include "clock/ticks.h"
#include "record/notices/say.h"

enum { SLOW_SECONDS = 10, CHECK_NS = 100000000 };

struct wait {
    int rank;
    uint64_t began_ns;
    sem_t has_ended;
};

/* Rank 0 speaks first. If it is the one that is missing, the others follow, ever later. */
static void *explain_long_wait(void *context) {
    struct wait *wait = context;
    while (!process_wait_for(&wait->has_ended, CHECK_NS)) {
        uint64_t seconds = (monotonic_ns() - wait->began_ns) / 1000000000;
        if (seconds < SLOW_SECONDS + (uint64_t)wait->rank)
            continue;
        say("rank %d has waited %d s for the others in MPI_Init. If only some ranks are traced, or "
            "MPE_ALONE has reached only some hosts, set MPE_ALONE=yes for all",
            wait->rank, (int)seconds);
        break;
    }
    return NULL;
}

/* MPI_Comm_dup would pair with any collective of the program's, and this pairs only by its tag.
 * Open MPI sends its messages as ordinary ones, which a wildcard could take unless their tag is
 * negative. Only the function behind MPI's accepts such a tag. */
static int create_copy(MPI_Group world, MPI_Comm *copy) {
#if defined(OPEN_MPI)
    enum { TAG_THAT_OPEN_MPI_LEAVES_FREE = -5 };
    extern int ompi_comm_create_group(MPI_Comm, MPI_Group, int, MPI_Comm *);
    return ompi_comm_create_group(MPI_COMM_WORLD, world, TAG_THAT_OPEN_MPI_LEAVES_FREE, copy);
#else
    enum { UNLIKELY_TAG = 32749 };
    return PMPI_Comm_create_group(MPI_COMM_WORLD, world, UNLIKELY_TAG, copy);
#endif
}

MPI_Comm shake_hands(int rank, bool may_lack_ranks) {
    struct wait wait = {.rank = rank, .began_ns = monotonic_ns()};
    pthread_t explainer;
    sem_init(&wait.has_ended, 0, 0);
    bool explains =
        may_lack_ranks && process_start_thread(&explainer, "mpelog wait", explain_long_wait, &wait);
    MPI_Group world;
    MPI_Comm copy = MPI_COMM_NULL;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    if (create_copy(world, &copy) != MPI_SUCCESS)
        copy = MPI_COMM_NULL;
    PMPI_Group_free(&world);
    sem_post(&wait.has_ended);
    if (explains)
        pthread_join(explainer, NULL);
    return copy;
}
