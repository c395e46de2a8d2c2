/* Messages of over 2 GiB, from and into buffers that map the same few pages again and again. */
#include "ledger.h"

#include <sys/mman.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20, PIECE = 4 * MEBIBYTE, MEBIBYTES = 2052 };
static const long long size = (long long)MEBIBYTES * MEBIBYTE;

static char *map_buffer(void) {
    int file = memfd_create("piece", 0);
    char *buffer = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(file >= 0 && ftruncate(file, PIECE) == 0 && buffer != MAP_FAILED);
    for (char *piece = buffer; piece < buffer + size; piece += PIECE)
        REQUIRE(mmap(piece, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
                piece);
    return buffer;
}

int main(void) {
    MPI_Datatype mebibyte;
    MPI_Init(NULL, NULL);
    open_ledger("huge");
    char *buffer = map_buffer();
    MPI_Type_contiguous(MEBIBYTE, MPI_BYTE, &mebibyte);
    MPI_Type_commit(&mebibyte);
    if (rank == 0) {
        MPI_Send(buffer, MEBIBYTES, mebibyte, 1, 0, MPI_COMM_WORLD);
        note_sent(0, size, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(buffer, MEBIBYTES, mebibyte, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        note_received(0, "");
    }
#if MPI_VERSION >= 4
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend_c(buffer, size - 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        note_sent(1, size - 1, 1, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv_c(buffer, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        note_received(1, "");
    }
#endif
    return MPI_Finalize();
}
