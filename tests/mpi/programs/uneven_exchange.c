/* On 4 ranks: messages on communicators of all kinds, collectives in which ranks get other amounts
 * than they give, and polls by two functions in turn. */
#include <mpi.h>
#include <stddef.h>

enum { RANKS = 4 };

static int rank, out[64], in[64];

static void send_on(MPI_Comm comm, int sender, int receiver, int to, int from) {
    MPI_Request request;
    if (rank == sender)
        MPI_Isend(out, 1, MPI_INT, to, 0, comm, &request);
    if (rank == receiver)
        MPI_Irecv(in, 1, MPI_INT, from, 0, comm, &request);
    if (rank == sender || rank == receiver)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void poll_in_turn(void) {
    MPI_Request request;
    int is_done = 0, is_there;
    if (rank == 0)
        MPI_Irecv(in, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
    for (int step = 0; rank == 0 && step < 3000; step++) {
        MPI_Iprobe(1, 2, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each rank sends rank r that many numbers. */
static void exchange_unevenly(void) {
    const int counts[RANKS] = {0, 1, 2, 3}, own[RANKS] = {rank, rank, rank, rank};
    const int offsets[RANKS] = {0, 16, 32, 48};
    const MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, own, offsets, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallw(out, counts, offsets, types, in, own, offsets, types, MPI_COMM_WORLD);
    MPI_Allgatherv(out, rank, MPI_INT, in, counts, offsets, MPI_INT, MPI_COMM_WORLD);
    MPI_Gatherv(out, rank, MPI_INT, in, counts, offsets, MPI_INT, 0, MPI_COMM_WORLD);
}

int main(void) {
    MPI_Comm half, reversed, between;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &half);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 0, &between);
    send_on(half, 3, 2, 0, 1);
    send_on(reversed, 0, 2, 1, 3);
    send_on(between, 1, 3, 1, 1);
    poll_in_turn();
    exchange_unevenly();
    MPI_Finalize();
    return 0;
}
