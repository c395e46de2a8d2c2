#include "mpi_transport/network.h"

#include "clock/ticks.h"
#include "merge/transport/worker.h"

#include <sched.h>
#include <time.h>

enum {
    SPINS = 64,
    YIELD_NS = 500000,
    NAP_NS = 50000,
    LONG_WAIT_NS = 50000000,
    LONG_NAP_NS = 500000
};

/* MPI's own waits spin, which starves the ranks that have work where they outnumber the cores. */
static void wait_gently(const struct transport *transport, MPI_Request requests[2],
                        MPI_Status statuses[2]) {
    uint64_t began_ns = 0;
    for (unsigned spins = 0;; spins += spins < SPINS) {
        int is_done = 0;
        if (PMPI_Testall(2, requests, &is_done, statuses) != MPI_SUCCESS || is_done)
            return;
        if (spins < SPINS)
            continue;
        began_ns = began_ns ? began_ns : monotonic_ns();
        uint64_t waited_ns = monotonic_ns() - began_ns;
        if (waited_ns < YIELD_NS)
            sched_yield();
        else
            nanosleep(
                &(struct timespec){.tv_nsec = waited_ns < LONG_WAIT_NS ? NAP_NS : LONG_NAP_NS},
                NULL);
        if (waited_ns >= LONG_WAIT_NS && transport->while_waiting)
            transport->while_waiting(transport->waiting_context);
    }
}

static size_t exchange(struct transport *transport, int to, struct span out, int from, void *in,
                       size_t capacity) {
    MPI_Comm comm = ((struct network *)transport)->comm;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    memset(statuses, 0, sizeof statuses);
    if (from != TRANSPORT_NOBODY)
        PMPI_Irecv(in, (int)capacity, MPI_BYTE, from, 0, comm, &requests[0]);
    if (to != TRANSPORT_NOBODY)
        PMPI_Isend(out.data, (int)out.size, MPI_BYTE, to, 0, comm, &requests[1]);
    wait_gently(transport, requests, statuses);
    int size = 0;
    if (from != TRANSPORT_NOBODY)
        PMPI_Get_count(&statuses[0], MPI_BYTE, &size);
    return size > 0 ? (size_t)size : 0;
}

void network_send(struct network *network, int to, const void *data, size_t size) {
    exchange(&network->transport, to, (struct span){data, size}, TRANSPORT_NOBODY, NULL, 0);
}

size_t network_receive(struct network *network, int from, void *data, size_t capacity) {
    return exchange(&network->transport, TRANSPORT_NOBODY, NO_BLOB, from, data, capacity);
}

void network_broadcast(struct network *network, void *data, size_t size) {
    if (network->parent.rank != TRANSPORT_NOBODY)
        network_receive(network, network->parent.rank, data, size);
    for (int index = 0; index < network->child_count; index++)
        network_send(network, network->children[index].rank, data, size);
}

void network_reduce(struct network *network, void *data, void *other, size_t size,
                    void (*combine)(void *into, const void *from)) {
    for (int index = network->child_count; index-- > 0;)
        if (network_receive(network, network->children[index].rank, other, size) == size && combine)
            combine(data, other);
    if (network->parent.rank != TRANSPORT_NOBODY)
        network_send(network, network->parent.rank, data, size);
}

void network_barrier(struct network *network) {
    char nothing = 0;
    network_reduce(network, &nothing, &nothing, 0, NULL);
    network_broadcast(network, &nothing, 0);
}

static int world_rank_of(const struct network *network, MPI_Comm part, int place) {
    MPI_Group part_group, all;
    int rank = 0;
    PMPI_Comm_group(part, &part_group);
    PMPI_Comm_group(network->comm, &all);
    PMPI_Group_translate_ranks(part_group, 1, &place, all, &rank);
    PMPI_Group_free(&part_group);
    PMPI_Group_free(&all);
    return rank;
}

/* Adds this rank's links of a binomial tree over `part`, the largest subtree first. */
static void add_links(struct network *network, MPI_Comm part, bool is_same_host) {
    struct team team = {0};
    int place = 0, children = 0;
    PMPI_Comm_size(part, &team.count);
    PMPI_Comm_rank(part, &place);
    if (place > 0)
        network->parent =
            (struct link){world_rank_of(network, part, tree_parent(team, place)), is_same_host};
    while (tree_child(team, place, children) != TRANSPORT_NOBODY)
        children++;
    while (children-- > 0)
        network->children[network->child_count++] = (struct link){
            world_rank_of(network, part, tree_child(team, place, children)), is_same_host};
}

static void build_tree(struct network *network) {
    int rank = network->transport.worker, place = 0, host_size = 0;
    MPI_Comm host = MPI_COMM_NULL, leaders = MPI_COMM_NULL;
    if (PMPI_Comm_split_type(network->comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host) !=
        MPI_SUCCESS) {
        add_links(network, network->comm, false);
        return;
    }
    PMPI_Comm_rank(host, &place);
    PMPI_Comm_size(host, &host_size);
    network->host_ranks = host_size;
    if (host_size < network->transport.workers)
        PMPI_Comm_split(network->comm, place == 0 ? 0 : MPI_UNDEFINED, rank, &leaders);
    if (leaders != MPI_COMM_NULL) {
        add_links(network, leaders, false);
        PMPI_Comm_free(&leaders);
    }
    add_links(network, host, true);
    PMPI_Comm_free(&host);
}

void network_open(struct network *network, MPI_Comm comm) {
    *network = (struct network){.transport.exchange = exchange,
                                .comm = comm,
                                .parent.rank = TRANSPORT_NOBODY,
                                .host_ranks = 1};
    PMPI_Comm_set_errhandler(network->comm, MPI_ERRORS_RETURN);
    PMPI_Comm_rank(network->comm, &network->transport.worker);
    PMPI_Comm_size(network->comm, &network->transport.workers);
    build_tree(network);
}

void network_close(struct network *network) {
    PMPI_Comm_free(&network->comm);
}
