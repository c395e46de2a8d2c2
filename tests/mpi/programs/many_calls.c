/* Fills the buffer many times. Message i has tag i and i % 50 bytes. Prints what a tracer might
 * disturb: errno, the data, and the code of a call that fails. */
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = 50, BATCH = 1000, MARK = 4242 };

static long errno_changes;

static void look_at_errno(void) {
    errno_changes += errno != MARK;
    errno = MARK;
}

int main(int argc, char **argv) {
    static unsigned char data[BATCH][LONGEST];
    int rank, error_class = 0, messages = (int)strtol(argv[1], NULL, 10);
    long sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int first = 0; first < messages; first += BATCH) {
        MPI_Request requests[BATCH];
        MPI_Status statuses[BATCH];
        for (int slot = 0; slot < BATCH; slot++) {
            int tag = first + slot;
            data[slot][0] = rank == 0 ? (unsigned char)tag : 0;
            if (rank == 0)
                MPI_Isend(data[slot], tag % LONGEST, MPI_BYTE, 1, tag, MPI_COMM_WORLD,
                          &requests[slot]);
            else
                MPI_Irecv(data[slot], LONGEST, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[slot]);
        }
        MPI_Waitall(BATCH, requests, statuses);
        for (int slot = 0; slot < BATCH; slot++)
            sum += data[slot][0];
    }

    /* MPI itself makes no system call for these, so only a flush could change errno. */
    errno = MARK;
    for (int tag = 0; tag < messages; tag++) {
        MPI_Send(data, 0, MPI_BYTE, MPI_PROC_NULL, tag, MPI_COMM_WORLD);
        look_at_errno();
    }

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Ssend(data, 1, MPI_BYTE, 99, 0, MPI_COMM_WORLD), &error_class);
    MPI_Finalize();
    printf("rank %d: sum %ld, errno changed %ld times, bad rank %d\n", rank, sum, errno_changes,
           error_class == MPI_ERR_RANK);
    return 0;
}
