/* Interleaved collective I/O, for which the MPI library exchanges messages of its own. */
#include <mpi.h>
#include <stddef.h>

int main(void) {
    int rank = 0, data[64] = {0};
    MPI_File file;
    MPI_Datatype strided;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_vector(64, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_set_view(file, 4 * rank, MPI_INT, strided, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, data, 64, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, data, 64, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&strided);
    MPI_Finalize();
    return 0;
}
