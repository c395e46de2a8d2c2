// Throws and catches inside one parallel region, and inside its tasks.
#include <cstdio>
#include <mpi.h>
#include <stdexcept>

static int caught;

static void attempt() {
    try {
        throw std::runtime_error("inside");
    } catch (const std::exception &) {
#pragma omp atomic
        caught++;
    }
}

int main() {
    MPI_Init(nullptr, nullptr);
#pragma omp parallel num_threads(2)
    {
        attempt();
#pragma omp task
        attempt();
#pragma omp barrier
        attempt();
    }
    std::printf("%d\n", caught);
    MPI_Finalize();
}
