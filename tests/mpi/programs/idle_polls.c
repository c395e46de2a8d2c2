/* Polls that say yes and complete nothing, a thousand of each kind. With an argument, rank 0 polls
 * two receives in turn until the second has its message, which rank 1 sends late. */
#include "cases.h"

#include <unistd.h>

enum { POLLS = 1000, LATE_US = 400000, NEIGHBORS = 100 };

#define REPEAT(title, poll)                                                                        \
    begin_case(title);                                                                             \
    for (int turn = 0; turn < POLLS; turn++) {                                                     \
        poll;                                                                                      \
        REQUIRE(flag);                                                                             \
    }                                                                                              \
    begin_case("between")

static int flag, word, indices[2];
static MPI_Status statuses[2];

static void test_in_every_form(const char *title, int count, MPI_Request *requests) {
    if (count > 0) {
        REPEAT(title, MPI_Test(requests, &flag, statuses));
        REPEAT(title, MPI_Request_get_status(*requests, &flag, statuses));
    }
    REPEAT(title, MPI_Testall(count, requests, &flag, statuses));
    REPEAT(title, MPI_Testany(count, requests, indices, &flag, statuses));
    REPEAT(title, MPI_Testsome(count, requests, &flag, indices, statuses));
}

static void test_idle_requests(int peer) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    test_in_every_form("empty", 0, requests);
    test_in_every_form("null", 2, requests);
    MPI_Recv_init(&word, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, requests);
    test_in_every_form("inactive", 2, requests);

    MPI_Start(requests);
    MPI_Send(indices, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    for (flag = 0; !flag;)
        PMPI_Request_get_status(*requests, &flag, statuses);
    REPEAT("completed once", MPI_Test(requests, &flag, statuses));
    MPI_Request_free(requests);

    MPI_Irecv(&word, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, requests);
    MPI_Send(indices, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    for (flag = 0; !flag;)
        PMPI_Request_get_status(*requests, &flag, statuses);
    REPEAT("seen once", MPI_Request_get_status(*requests, &flag, statuses));
    MPI_Wait(requests, statuses);
}

static void probe_again(int peer) {
    MPI_Message message;
    REPEAT("nobody", MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, statuses));
    REPEAT("nobody", MPI_Improbe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, &message, statuses));
    for (int round = 0; round < 2; round++) {
        MPI_Request sends[NEIGHBORS];
        for (int tag = 0; tag < NEIGHBORS; tag++)
            MPI_Isend(NULL, 0, MPI_INT, peer, tag, MPI_COMM_WORLD, &sends[tag]);
        for (int tag = 0; tag < NEIGHBORS; tag++)
            PMPI_Probe(peer, tag, MPI_COMM_WORLD, statuses);
        REPEAT("found again", MPI_Iprobe(peer, turn % NEIGHBORS, MPI_COMM_WORLD, &flag, statuses));
        for (int tag = 0; tag < NEIGHBORS; tag++)
            MPI_Recv(NULL, 0, MPI_INT, peer, tag, MPI_COMM_WORLD, statuses);
        for (int tag = 0; tag < NEIGHBORS; tag++)
            MPI_Wait(&sends[tag], statuses);
    }
}

static void test_an_open_epoch(int peer) {
    MPI_Win window;
    MPI_Group world, other;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &other);
    MPI_Win_allocate(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){NULL}, &window);
    MPI_Win_post(other, 0, window);
    REPEAT("epoch", (MPI_Win_test(window, &flag), flag = !flag));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_start(other, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);
}

static void ask_after_a_partition(int peer) {
#if MPI_VERSION >= 4
    MPI_Request both[2];
    MPI_Precv_init(&word, 1, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[0]);
    MPI_Psend_init(indices, 1, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[1]);
    MPI_Startall(2, both);
    MPI_Pready(0, both[1]);
    for (flag = 0; !flag;)
        PMPI_Parrived(both[0], 0, &flag);
    REPEAT("arrived", MPI_Parrived(both[0], 0, &flag));
    MPI_Waitall(2, both, statuses);
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
#else
    (void)peer;
#endif
}

static void wait_by_polling(int rank) {
    MPI_Request requests[2];
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = 0; tag < 2; tag++) {
        if (rank == 0) {
            MPI_Irecv(&indices[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
        } else {
            usleep(tag ? LATE_US : 0);
            MPI_Send(&word, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
        }
    }
    for (int done[2] = {0}; rank == 0 && !(done[0] && done[1]);)
        for (int tag = 0; tag < 2; tag++)
            MPI_Test(&requests[tag], &done[tag], statuses);
}

int main(int argc, char **argv) {
    int level = getenv("THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    int rank = world_rank();
    if (argc > 1) {
        wait_by_polling(rank);
    } else {
        test_idle_requests(1 - rank);
        probe_again(1 - rank);
        test_an_open_epoch(1 - rank);
        ask_after_a_partition(1 - rank);
    }
    return MPI_Finalize();
}
