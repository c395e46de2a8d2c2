/* The least that any tracer can do: two counter reads, and two stores that stay in the cache. */
#include "clock/ticks.h"

#include <mpi.h>

enum { RING_SIZE = 256 };

static _Thread_local struct {
    volatile uint64_t ticks[RING_SIZE];
    unsigned next;
} ring __attribute__((tls_model("initial-exec")));

#define TIMED(call)                                                                                \
    uint64_t start = counter_now();                                                                \
    int result = (call);                                                                           \
    uint64_t end = counter_now();                                                                  \
    ring.ticks[ring.next++ % RING_SIZE] = start;                                                   \
    ring.ticks[ring.next++ % RING_SIZE] = end;                                                     \
    return result

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
    TIMED(PMPI_Send(buf, count, datatype, dest, tag, comm));
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status) {
    TIMED(PMPI_Recv(buf, count, datatype, source, tag, comm, status));
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    TIMED(PMPI_Isend(buf, count, datatype, dest, tag, comm, request));
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    TIMED(PMPI_Irecv(buf, count, datatype, source, tag, comm, request));
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses) {
    TIMED(PMPI_Waitall(count, array_of_requests, array_of_statuses));
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    TIMED(PMPI_Test(request, flag, status));
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    TIMED(PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}
