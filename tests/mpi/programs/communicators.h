/* Notes a communicator's members in the ledger, and passes messages on it. */
#ifndef TESTS_COMMUNICATORS_H
#define TESTS_COMMUNICATORS_H

#include "ledger.h"

enum { MAX_PEERS = 8 };

static inline void write_members(MPI_Group group) {
    int size;
    PMPI_Group_size(group, &size);
    for (int place = 0; place < size; place++)
        fprintf(ledger, "%c%d", place ? ',' : ' ', world_rank_in(group, place));
    PMPI_Group_free(&group);
}

/* Communicators from one call are told apart by `part`. */
static inline void name_comm(MPI_Comm comm, const char *name, int part) {
    char whole_name[MPI_MAX_OBJECT_NAME];
    int is_inter;
    MPI_Group local;
    snprintf(whole_name, sizeof whole_name, "%s/%d", name, part);
    MPI_Comm_set_name(comm, whole_name);
    MPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_group(comm, &local);
    fprintf(ledger, "comm %s", whole_name);
    write_members(local);
    if (is_inter)
        write_members(peers_of(comm));
    fputc('\n', ledger);
}

/* Each member sends to each of its peers, and receives from any source. */
static inline void greet_peers(MPI_Comm comm) {
    static int greetings;
    int peers, letters[MAX_PEERS][MAX_PEERS], inbox[MAX_PEERS];
    MPI_Request requests[MAX_PEERS];
    MPI_Group group = peers_of(comm);
    PMPI_Group_size(group, &peers);
    PMPI_Group_free(&group);
    for (int peer = 0; peer < peers; peer++) {
        letters[peer][0] = ++greetings * ranks + rank;
        MPI_Isend(letters[peer], 1 + rank, MPI_INT, peer, 0, comm, &requests[peer]);
        note_sent(letters[peer][0], (1 + rank) * (long long)sizeof(int), peer, 0, comm);
    }
    for (int peer = 0; peer < peers; peer++) {
        MPI_Recv(inbox, MAX_PEERS, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        note_received(inbox[0], "");
    }
    for (int peer = 0; peer < peers; peer++)
        MPI_Wait(&requests[peer], MPI_STATUS_IGNORE);
}

static inline void use_and_free(MPI_Comm *comm, const char *name, int part) {
    if (*comm == MPI_COMM_NULL)
        return;
    name_comm(*comm, name, part);
    greet_peers(*comm);
    MPI_Comm_free(comm);
}

#endif
