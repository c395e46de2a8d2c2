/* The library's own MPI traffic, on a private communicator that the program never sees.
 *
 * It gives the merge its transport, with each rank as one worker. It also has a few collectives of
 * its own for start-up, clock measurement and shutdown. All are made of point-to-point calls whose
 * waits sleep, where MPI's own would spin. */
#pragma once

#include "merge/transport/transport.h"

#include <mpi.h>

enum { MAX_LINKS = 64 };

struct link {
    int rank;
    bool is_same_host;
};

/* Ranks also form a tree that joins the hosts first, so that ranks of one host measure their
 * clocks against each other and not across the network. */
struct network {
    struct transport transport;
    MPI_Comm comm;
    struct link parent, children[MAX_LINKS];
    int child_count, host_ranks;
};

/* Collective, like network_close. It takes over `comm`, a private copy of the world. */
void network_open(struct network *network, MPI_Comm comm);
void network_close(struct network *network);

void network_send(struct network *network, int to, const void *data, size_t size);
size_t network_receive(struct network *network, int from, void *data, size_t capacity);
/* Gives every rank rank 0's data. */
void network_broadcast(struct network *network, void *data, size_t size);
/* Leaves the combined data with rank 0. `other` is room for a child's. */
void network_reduce(struct network *network, void *data, void *other, size_t size,
                    void (*combine)(void *into, const void *from));
void network_barrier(struct network *network);
