/* Usage: delays patterns | delays chain SLOW_MS | delays overlap
 * Plants delays, and prints what it measured on the clock that all ranks share. */
#include <mpe.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LATE_RANK = 1, DELAY_MS = 120, LARGE = 1 << 20, SLOW_RANK = 3, ITEMS = 10, STAGE_MS = 8 };

enum { BURST = 20000 };

static int rank, ranks, word, words[8];
static char large[LARGE];
static MPI_Comm odd_ranks;
static MPI_Win window;
static MPI_File file;
static MPI_Comm both_halves;
static MPI_Request started;

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void work(int ms) {
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
}

static int describe(const char *name, int *end) {
    int start;
    MPE_Log_get_state_eventIDs(&start, end);
    MPE_Describe_state(start, *end, name, "red");
    return start;
}

static void send_if_late(int tag) {
    if (rank == LATE_RANK)
        MPI_Send(&word, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
}

static void receive(void) {
    send_if_late(0);
    if (rank == 0)
        MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void probe(void) {
    if (rank == 0)
        MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive();
}

static void matched_probe(void) {
    MPI_Message message;
    send_if_late(0);
    if (rank != 0)
        return;
    MPI_Mprobe(LATE_RANK, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&word, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
}

static void wait_for_all(void) {
    MPI_Request requests[2];
    send_if_late(0);
    send_if_late(1);
    if (rank != 0)
        return;
    for (int tag = 0; tag < 2; tag++)
        MPI_Irecv(&words[tag], 1, MPI_INT, LATE_RANK, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void poll(void) {
    MPI_Request request;
    send_if_late(0);
    if (rank != 0)
        return;
    MPI_Irecv(&word, 1, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void wrong_order(void) {
    if (rank == 2)
        MPI_Send(&word, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    receive();
    if (rank == 0)
        MPI_Recv(&word, 1, MPI_INT, 2, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void large_send(void) {
    if (rank == 0)
        MPI_Send(large, LARGE, MPI_CHAR, LATE_RANK, 0, MPI_COMM_WORLD);
    if (rank == LATE_RANK)
        MPI_Recv(large, LARGE, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void synchronous_send(void) {
    MPI_Request request;
    if (rank == LATE_RANK)
        MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0)
        return;
    MPI_Issend(&word, 1, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void eager_send(void) {
    if (rank == 0)
        MPI_Send(&word, 1, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD);
    if (rank == LATE_RANK)
        MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void post_early(void) {
    /* The large send must not begin while the late rank is still in MPI. */
    if (rank == LATE_RANK)
        MPI_Irecv(large, LARGE, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &started);
    receive();
}

static void stalled_send(void) {
    if (rank == 0)
        MPI_Send(large, LARGE, MPI_CHAR, LATE_RANK, 0, MPI_COMM_WORLD);
    if (rank == LATE_RANK)
        MPI_Wait(&started, MPI_STATUS_IGNORE);
}

static void barrier_of_halves(void) {
    MPI_Barrier(both_halves);
}

static void allreduce_of_some(void) {
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_MAX, odd_ranks);
}

static void nonblocking_barrier(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast(void) {
    MPI_Bcast(&word, 1, MPI_INT, LATE_RANK, MPI_COMM_WORLD);
}

static void reduce(void) {
    MPI_Reduce(&word, words, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
}

static void fence(void) {
    MPI_Win_fence(0, window);
}

static void write_all(void) {
    MPI_File_write_ordered(file, &word, 1, MPI_INT, MPI_STATUS_IGNORE);
}

#define CASE(function)                                                                             \
    { #function, function, NULL }

static void run_patterns(void) {
    static const struct {
        const char *name;
        void (*run)(void), (*prepare)(void);
    } cases[] = {CASE(receive),
                 CASE(probe),
                 CASE(matched_probe),
                 CASE(wait_for_all),
                 CASE(poll),
                 CASE(wrong_order),
                 CASE(large_send),
                 CASE(synchronous_send),
                 CASE(eager_send),
                 {"stalled_send", stalled_send, post_early},
                 CASE(barrier_of_halves),
                 CASE(allreduce_of_some),
                 CASE(nonblocking_barrier),
                 CASE(broadcast),
                 CASE(reduce),
                 CASE(fence),
                 CASE(write_all)};
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &odd_ranks);
    MPI_Intercomm_create(odd_ranks, 0, MPI_COMM_WORLD, ranks - 1 - rank % 2, 9, &both_halves);
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_File_open(MPI_COMM_WORLD, "delays.data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        int end, start = describe(cases[at].name, &end);
        MPI_Barrier(MPI_COMM_WORLD);
        if (cases[at].prepare)
            cases[at].prepare();
        MPE_Log_event(start, 0, NULL);
        if (rank == LATE_RANK)
            work(DELAY_MS);
        long long entered_ns = now_ns();
        cases[at].run();
        MPE_Log_event(end, 0, NULL);
        printf("%s %d %lld\n", cases[at].name, rank, entered_ns);
        fflush(stdout);
    }
    MPI_File_close(&file);
    MPI_Win_free(&window);
}

static void run_chain(int slow_ms) {
    int end, start = describe(rank == SLOW_RANK ? "solve" : "relay", &end);
    MPI_Barrier(MPI_COMM_WORLD);
    long long began_ns = now_ns(), worked_ns = 0;
    for (int item = 0; item < ITEMS; item++) {
        if (rank > 0)
            MPI_Recv(&word, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPE_Log_event(start, 0, NULL);
        worked_ns -= now_ns();
        work(rank == SLOW_RANK ? slow_ms : STAGE_MS);
        worked_ns += now_ns();
        MPE_Log_event(end, 0, NULL);
        if (rank < ranks - 1)
            MPI_Send(&word, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    }
    printf("%d %lld %lld %lld\n", rank, began_ns, now_ns(), worked_ns);
}

/* Rank 0 polls and computes in turn until the late rank sends. */
static void run_overlap(void) {
    MPI_Request request;
    long long worked_ns = 0;
    if (rank == LATE_RANK)
        work(3 * DELAY_MS);
    send_if_late(0);
    if (rank != 0)
        return;
    MPI_Irecv(&word, 1, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done;) {
        for (int polls = 0; polls < BURST && !is_done; polls++)
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        long long began_ns = now_ns();
        while (!is_done && now_ns() < began_ns + STAGE_MS * 1000000LL)
            continue;
        worked_ns += now_ns() - began_ns;
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("%lld\n", worked_ns);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc > 2 && strcmp(argv[1], "chain") == 0)
        run_chain((int)strtol(argv[2], NULL, 10));
    else if (argc > 1 && strcmp(argv[1], "overlap") == 0)
        run_overlap();
    else
        run_patterns();
    MPI_Finalize();
    return 0;
}
