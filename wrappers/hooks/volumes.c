#include "volumes.h"

static int64_t count_at(const void *counts, size_t count_size, int64_t index) {
    return count_size == sizeof(int) ? ((const int *)counts)[index]
                                     : ((const MPI_Count *)counts)[index];
}

int64_t sum_of_counts(const void *counts, size_t count_size, int64_t size) {
    int64_t sum = 0;
    for (int64_t index = 0; index < size; index++)
        sum += count_at(counts, count_size, index);
    return sum;
}

int64_t mixed_bytes(struct thread *thread, const void *counts, size_t count_size,
                    const MPI_Datatype *types, int64_t size) {
    int64_t sum = 0;
    for (int64_t index = 0; index < size; index++)
        sum += bytes_of(thread, count_at(counts, count_size, index), types[index]);
    return sum;
}

int out_degree(MPI_Comm comm) {
    int topology = MPI_UNDEFINED, degree = 0, rank = 0, unused = 0;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &degree);
        return 2 * degree;
    }
    if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(comm, &rank);
        PMPI_Graph_neighbors_count(comm, rank, &degree);
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &rank, &degree, &unused);
    }
    return degree;
}
