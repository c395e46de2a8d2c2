// An error handler throws through MPI and through our wrapper.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

// NOLINTNEXTLINE(cert-dcl50-cpp): MPI fixes the signature.
static void throw_error(MPI_Comm *, int *, ...) {
    throw std::runtime_error("caught");
}

int main() {
    int rank = 0, data = 0;
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int turn = 0; turn < 40; turn++) {
        try {
            MPI_Send(&data, -1, MPI_INT, 1 - rank, 3, MPI_COMM_WORLD);
        } catch (const std::runtime_error &) {
            data++;
        }
    }
    MPI_Sendrecv_replace(&data, 1, MPI_INT, 1 - rank, 3, 1 - rank, 3, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    std::printf("caught %d\n", data);
    MPI_Finalize();
}
