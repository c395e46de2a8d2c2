/* Rank n enters the collective call that its argument n names, on a communicator, window or file
 * that it shares with rank 0. That rank enters none, and waits for a message from any other. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static MPI_Comm pair, made, grid, bridge;
static MPI_Group members;
static MPI_Win window;
static MPI_File file;
static char path[32];

static void open_file(void) {
    MPI_File_open(pair, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
}

/* Both ranks make what the call needs. For a constructor that is one of its kind, made before. */
static void prepare(const char *call, int rank, int other) {
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){0, other}, &members);
    MPI_Comm_create_group(MPI_COMM_WORLD, members, 0, &pair);
    snprintf(path, sizeof path, "file-%d", other);
    if (strstr(call, "Win_"))
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, pair, &(void *){NULL}, &window);
    if (strstr(call, "File_"))
        open_file();
    if (strstr(call, "Cart_sub"))
        MPI_Cart_create(pair, 1, (int[]){2}, (int[]){0}, 0, &grid);
    if (strstr(call, "Intercomm_"))
        MPI_Intercomm_create(MPI_COMM_SELF, 0, pair, rank == 0, 0, &bridge);
}

#define CALL(name, ...)                                                                            \
    if (strcmp(call, #name) == 0)                                                                  \
    name(__VA_ARGS__)

static void enter_constructor(const char *call) {
    static int word, none[2];
    MPI_Info info = MPI_INFO_NULL;
    CALL(MPI_Comm_dup, pair, &made);
    CALL(MPI_Comm_split, pair, 0, 0, &made);
    CALL(MPI_Comm_create, pair, members, &made);
    CALL(MPI_Comm_create_group, MPI_COMM_WORLD, members, 0, &made);
    CALL(MPI_Cart_sub, grid, (int[]){1}, &made);
    CALL(MPI_Graph_create, pair, 2, none, none, 0, &made);
    CALL(MPI_Intercomm_create, MPI_COMM_SELF, 0, pair, 0, 0, &made);
    CALL(MPI_Intercomm_merge, bridge, 0, &made);
#if MPI_VERSION >= 4
    CALL(MPI_Comm_create_from_group, members, "label", info, MPI_ERRORS_ARE_FATAL, &made);
#endif
    CALL(MPI_Win_create, &word, sizeof word, 1, info, pair, &window);
    CALL(MPI_Win_create_dynamic, info, pair, &window);
    CALL(MPI_Win_allocate, 8, 1, info, pair, &(void *){NULL}, &window);
    CALL(MPI_Win_allocate_shared, 8, 1, info, pair, &(void *){NULL}, &window);
    if (strcmp(call, "MPI_File_open") == 0)
        open_file();
}

static void enter_other(const char *call) {
    static int word;
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Win_free, &window);
    CALL(MPI_File_set_size, file, 100);
    CALL(MPI_File_preallocate, file, 100);
    CALL(MPI_File_set_atomicity, file, 1);
    CALL(MPI_File_set_view, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CALL(MPI_File_seek_shared, file, 0, MPI_SEEK_SET);
    CALL(MPI_File_write_ordered, file, &word, 1, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_write_ordered_begin, file, &word, 1, MPI_INT);
    CALL(MPI_File_close, &file);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "progress-%d", rank);
    FILE *report = fopen(path, "w");
    if (!report)
        abort();
    fwrite(&(int64_t){getpid()}, sizeof(int64_t), 1, report);
    fclose(report);
    for (int other = 1; other < argc; other++)
        if (rank == 0 || rank == other)
            prepare(argv[other], rank, other);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    enter_constructor(argv[rank]);
    enter_other(argv[rank]);
    return MPI_Finalize();
}
