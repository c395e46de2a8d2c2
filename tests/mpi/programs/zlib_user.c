/* Uses zlib itself. */
#include <mpi.h>
#include <stdio.h>
#include <zlib.h>

int main(void) {
    MPI_Init(NULL, NULL);
    printf("%lx\n", crc32(0, (const Bytef *)"123456789", 9));
    return MPI_Finalize();
}
