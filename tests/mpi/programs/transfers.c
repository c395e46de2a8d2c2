/* One-sided calls, file I/O, and operations that finish at once, on 2 ranks. */
#include "cases.h"

static int out[64], in[64];

static void finished_at_once(void) {
    MPI_Request requests[3], send;
    MPI_Status status;
    begin_case("out of order");
    MPI_Ibarrier(MPI_COMM_SELF, &requests[0]);
    MPI_Ibcast(out, 0, MPI_INT, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Iallreduce(out, in, 0, MPI_INT, MPI_SUM, MPI_COMM_SELF, &requests[2]);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &send);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], &status);
    MPI_Waitall(1, &requests[2], &status);
    int index = -1, is_cancelled = 1;
    MPI_Waitany(3, requests, &index, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    REQUIRE(index == 0 && !is_cancelled && requests[0] == MPI_REQUEST_NULL);

    enum { MANY = 6000 };
    static MPI_Request many[MANY];
    static MPI_Status statuses[MANY];
    begin_case("many");
    for (index = 0; index < MANY; index++)
        MPI_Ibarrier(MPI_COMM_SELF, &many[index]);
    MPI_Waitall(MANY, many, statuses);

    begin_case("tested");
    MPI_Ibarrier(MPI_COMM_WORLD, &send);
    for (int is_done = 0; !is_done;)
        MPI_Test(&send, &is_done, MPI_STATUS_IGNORE);
}

/* The window's ranks are the world's in reverse. */
static void one_sided(int rank) {
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request requests[4];
    int *memory = NULL, other = rank;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    begin_case("window");
    MPI_Win_allocate(sizeof out, sizeof *out, MPI_INFO_NULL, reversed, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_INT, other, 0, 3, MPI_INT, window);
    MPI_Get(in, 4, MPI_INT, other, 8, 4, MPI_INT, window);
    MPI_Accumulate(out, 5, MPI_INT, other, 16, 5, MPI_INT, MPI_SUM, window);
    MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, other, 0, window);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, 6, MPI_INT, other, 0, 6, MPI_INT, MPI_NO_OP,
                       window);
    MPI_Fetch_and_op(out, in + 8, MPI_INT, other, 8, MPI_SUM, window);
    MPI_Compare_and_swap(out, out + 1, in + 9, MPI_INT, other, 9, window);
    MPI_Win_flush(other, window);
    MPI_Rput(out, 1, MPI_INT, other, 0, 1, MPI_INT, window, &requests[0]);
    MPI_Rget(in, 2, MPI_INT, other, 8, 2, MPI_INT, window, &requests[1]);
    MPI_Raccumulate(out, 3, MPI_INT, other, 16, 3, MPI_INT, MPI_SUM, window, &requests[2]);
    MPI_Rget_accumulate(out, 4, MPI_INT, in + 8, 4, MPI_INT, other, 24, 4, MPI_INT, MPI_SUM, window,
                        &requests[3]);
    for (int index = 3; index >= 0; index--)
        MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
    MPI_Win_unlock(other, window);
    MPI_Win_free(&window);
}

static void files(int rank) {
    MPI_File file;
    MPI_Request request;
    MPI_Status status;
    MPI_Datatype strided;
    int count = 0, mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    begin_case("");
    MPI_Type_vector(16, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    begin_case("file");
    MPI_File_open(MPI_COMM_WORLD, "first, é.dat", mode, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 64 * rank, out, 16, MPI_INT, &status);
    MPI_File_read(file, in, 2, MPI_INT, &status);
    MPI_File_write_ordered(file, out, 3, MPI_INT, &status);
    MPI_File_set_view(file, 4 * rank, MPI_INT, strided, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, out, 1, strided, &status);
    MPI_File_read_at_all_begin(file, 0, in, 5, MPI_INT);
    MPI_File_read_at_all_end(file, in, &status);
    MPI_File_iread_at(file, 0, in, 6, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    REQUIRE(count == 6);
    MPI_File_close(&file);

    begin_case("second file");
    MPI_File_open(MPI_COMM_SELF, rank ? "one.dat" : "zero.dat", mode, MPI_INFO_NULL, &file);
    MPI_File_write(file, out, 7, MPI_INT, &status);
    MPI_File_close(&file);
    begin_case("");
    MPI_Type_free(&strided);
}

int main(void) {
    MPI_Init(NULL, NULL);
    finished_at_once();
    begin_case("");
    one_sided(world_rank());
    files(world_rank());
    MPI_Finalize();
    return 0;
}
