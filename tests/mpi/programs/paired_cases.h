/* Runs cases on two ranks, each on a communicator that bears the case's name. Rank 0 is the sender
 * of most. The first word of each message is its id in the ledger. */
#ifndef TESTS_PAIRED_CASES_H
#define TESTS_PAIRED_CASES_H

#include "ledger.h"

#include <sched.h>

enum { LONG_COUNT = 50000, INBOXES = 8, ARENA_INTS = 100 * LONG_COUNT };

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(function)                                                                             \
    { #function, function }

static const char *case_name;
static MPI_Comm comm;
static int peer;
static int inboxes[INBOXES][LONG_COUNT];
static MPI_Request requests[INBOXES];
static MPI_Status statuses[INBOXES];

/* A buffer with a new id, which stays valid to the end. */
static inline int *new_letter(int count) {
    static int arena[ARENA_INTS], used;
    int *letter = &arena[used];
    used += count;
    REQUIRE(used <= ARENA_INTS);
    *letter = 2 * used + rank;
    return letter;
}

static inline void note_letter(const int *letter, int count, int tag) {
    note_sent(*letter, count * (long long)sizeof(int), peer, tag, comm);
}

static inline int send_letter(int count, int tag) {
    int *letter = new_letter(count);
    MPI_Send(letter, count, MPI_INT, peer, tag, comm);
    note_letter(letter, count, tag);
    return *letter;
}

static inline void post_inbox(int index, int source, int tag) {
    MPI_Irecv(inboxes[index], LONG_COUNT, MPI_INT, source, tag, comm, &requests[index]);
}

static inline void note_inbox(int index) {
    note_received(inboxes[index][0], "");
}

static inline void receive_letter(int source, int tag) {
    MPI_Recv(inboxes[INBOXES - 1], LONG_COUNT, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
    note_inbox(INBOXES - 1);
}

/* Tells both ranks an id that rank 0 knows, where no payload can. */
static inline int shared_id(int id) {
    PMPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return id;
}

/* Waits for a request without the log or the ledger knowing. */
static inline void await_unseen(MPI_Request request) {
    for (int flag = 0; !flag; sched_yield())
        PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
}

/* What is observed must be the same with and without tracing. */
static inline void observe(const char *what, long value) {
    fprintf(ledger, "observed %s %s %ld\n", case_name, what, value);
}

static inline void observe_status(const MPI_Status *status) {
    int count, is_cancelled;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &is_cancelled);
    observe("source", status->MPI_SOURCE);
    observe("tag", status->MPI_TAG);
    observe("count", count);
    observe("cancelled", is_cancelled);
}

/* The arguments name the cases to leave out. */
static inline int run_cases(const struct test_case *cases, size_t count, char **arguments) {
    int level = getenv("THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    open_ledger("cases");
    REQUIRE(ranks == 2);
    for (const struct test_case *each = cases; each < cases + count; each++) {
        char **argument = arguments + 1;
        while (*argument && strcmp(*argument, each->name) != 0)
            argument++;
        if (*argument)
            continue;
        case_name = each->name;
        peer = 1 - rank;
        memset(statuses, 0, sizeof statuses);
        for (int index = 0; index < INBOXES; index++)
            requests[index] = MPI_REQUEST_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_name(comm, case_name);
        each->run();
        MPI_Barrier(MPI_COMM_WORLD);
        fflush(ledger);
    }
    return MPI_Finalize();
}

#endif
