/* Every collective in every form, on 3 ranks. What is not significant on a rank is garbage. */
#include "cases.h"

#include <stdint.h>
#include <string.h>

enum form { BLOCKING, NONBLOCKING, PERSISTENT, LARGE };

// NOLINTBEGIN(performance-no-int-to-ptr, bugprone-macro-parentheses)
#define BAD_POINTER ((void *)(uintptr_t)8)
/* Both MPIs crash, traced or not, if a call that returns a request ignores a bad handle. */
#define BAD_TYPE (form == BLOCKING || form == LARGE ? (MPI_Datatype)(uintptr_t)24 : MPI_LONG_DOUBLE)
enum { BAD_COUNT = 123456789, RANKS = 3 };

static enum form form;
static const char *setting;
static MPI_Request request;
static double out[256], in[256];
static int rank;

/* One list in the widths of both the ordinary and the large-count forms. */
struct list {
    int ordinary[RANKS];
    MPI_Count counts[RANKS];
    MPI_Aint offsets[RANKS];
};

#define LIST(...) (&(struct list){{__VA_ARGS__}, {__VA_ARGS__}, {__VA_ARGS__}})
#define COUNTS(list) (form == LARGE ? (void *)(list)->counts : (void *)(list)->ordinary)
#define OFFSETS(list) (form == LARGE ? (void *)(list)->offsets : (void *)(list)->ordinary)
#define SPREAD OFFSETS(LIST(0, 64, 128))

/* Left out, because the MPI itself aborts or hangs in them, traced or not. */
static const char *const broken_cases[] = {
#if defined(MPICH) && MPICH_NUMVERSION < 50000000
    "ordinary persistent Scatter", "in-place persistent Scatter", "in-place nonblocking Alltoallw",
    "in-place persistent Alltoallw",
#endif
    NULL};

static int begin_collective(const char *name) {
    static const char *const forms[] = {"blocking", "nonblocking", "persistent", "large"};
    char title[128];
    snprintf(title, sizeof title, "%s %s %s", setting, forms[form], name);
    for (const char *const *broken = broken_cases; *broken; broken++) {
        if (strcmp(*broken, title) == 0) {
            printf("broken %s\n", title);
            return 0;
        }
    }
    begin_case(title);
    return 1;
}

static void complete(void) {
    if (form == NONBLOCKING)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int round = 0; form == PERSISTENT && round < 2; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (form == PERSISTENT)
        MPI_Request_free(&request);
    begin_case("");
}

/* Open MPI 5 has the persistent forms, but not yet the rest of MPI 4. */
#if MPI_VERSION >= 4
#define LAST_FORM LARGE
#define MPI_Barrier_c MPI_Barrier
#define RUN_PERSISTENT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request)
#define RUN_LARGE(name, ...) MPI_##name##_c(__VA_ARGS__)
#elif OMPI_MAJOR_VERSION >= 5
#define LAST_FORM PERSISTENT
#define RUN_PERSISTENT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request)
#define RUN_LARGE(name, ...) abort()
#else
#define LAST_FORM NONBLOCKING
#define RUN_PERSISTENT(name, ...) abort()
#define RUN_LARGE(name, ...) abort()
#endif

#define RUN(name, nonblocking_name, ...)                                                           \
    do {                                                                                           \
        if (!begin_collective(#name))                                                              \
            break;                                                                                 \
        if (form == BLOCKING)                                                                      \
            MPI_##name(__VA_ARGS__);                                                               \
        if (form == NONBLOCKING)                                                                   \
            MPI_##nonblocking_name(__VA_ARGS__, &request);                                         \
        if (form == PERSISTENT)                                                                    \
            RUN_PERSISTENT(name, __VA_ARGS__);                                                     \
        if (form == LARGE)                                                                         \
            RUN_LARGE(name, __VA_ARGS__);                                                          \
        complete();                                                                                \
    } while (0)

#define DATA_IF(matters, buffer, count, type)                                                      \
    (matters) ? (void *)(buffer) : BAD_POINTER, (matters) ? (count) : BAD_COUNT,                   \
        (matters) ? (type) : BAD_TYPE
#define LISTED_DATA_IF(matters, buffer, list, type)                                                \
    (matters) ? (void *)(buffer) : BAD_POINTER, (matters) ? COUNTS(list) : BAD_POINTER,            \
        (matters) ? SPREAD : BAD_POINTER, (matters) ? (type) : BAD_TYPE
#define IN_PLACE_IF(is_so, buffer, count, type)                                                    \
    (is_so) ? MPI_IN_PLACE : (void *)(buffer), (is_so) ? BAD_COUNT : (count),                      \
        (is_so) ? BAD_TYPE : (type)
// NOLINTEND(performance-no-int-to-ptr, bugprone-macro-parentheses)

/* The root is the communicator's rank 0, which is world rank 2. */
static void rooted(MPI_Comm comm, int place, int in_place) {
    int is_root = place == 0, stays = is_root && in_place;
    RUN(Bcast, Ibcast, out, 5, MPI_INT, 0, comm);
    RUN(Reduce, Ireduce, stays ? MPI_IN_PLACE : out, is_root ? in : BAD_POINTER, 3, MPI_DOUBLE,
        MPI_SUM, 0, comm);
    RUN(Gather, Igather, IN_PLACE_IF(stays, out, 2, MPI_INT), DATA_IF(is_root, in, 2, MPI_INT), 0,
        comm);
    RUN(Gatherv, Igatherv, IN_PLACE_IF(stays, out, place + 1, MPI_INT),
        LISTED_DATA_IF(is_root, in, LIST(1, 2, 3), MPI_INT), 0, comm);
    RUN(Scatter, Iscatter, DATA_IF(is_root, out, 2, MPI_INT), IN_PLACE_IF(stays, in, 2, MPI_INT), 0,
        comm);
    RUN(Scatterv, Iscatterv, LISTED_DATA_IF(is_root, out, LIST(1, 2, 3), MPI_INT),
        IN_PLACE_IF(stays, in, place + 1, MPI_INT), 0, comm);
}

static void unrooted(MPI_Comm comm, int place, int in_place) {
    const void *source = in_place ? MPI_IN_PLACE : out;
    struct list *counts = LIST(place + 1, place + 2, place + 3);
    MPI_Datatype types[RANKS];
    for (int peer = 0; peer < RANKS; peer++)
        types[peer] = (place + peer) % 2 ? MPI_DOUBLE : MPI_SHORT;
    RUN(Barrier, Ibarrier, comm);
    RUN(Allreduce, Iallreduce, source, in, 4, MPI_DOUBLE, MPI_SUM, comm);
    RUN(Scan, Iscan, source, in, 5, MPI_DOUBLE, MPI_SUM, comm);
    RUN(Exscan, Iexscan, source, in, 6, MPI_DOUBLE, MPI_SUM, comm);
    RUN(Allgather, Iallgather, IN_PLACE_IF(in_place, out, 3, MPI_INT), in, 3, MPI_INT, comm);
    RUN(Allgatherv, Iallgatherv, IN_PLACE_IF(in_place, out, place + 1, MPI_INT), in,
        COUNTS(LIST(1, 2, 3)), SPREAD, MPI_INT, comm);
    RUN(Alltoall, Ialltoall, IN_PLACE_IF(in_place, out, 2, MPI_INT), in, 2, MPI_INT, comm);
    RUN(Alltoallv, Ialltoallv, source, in_place ? BAD_POINTER : COUNTS(counts),
        in_place ? BAD_POINTER : SPREAD, in_place ? BAD_TYPE : MPI_INT, in, COUNTS(counts), SPREAD,
        MPI_INT, comm);
    RUN(Alltoallw, Ialltoallw, source, in_place ? BAD_POINTER : COUNTS(counts),
        in_place ? BAD_POINTER : SPREAD, in_place ? BAD_POINTER : types, in, COUNTS(counts), SPREAD,
        types, comm);
    RUN(Reduce_scatter, Ireduce_scatter, source, in, COUNTS(LIST(1, 2, 3)), MPI_DOUBLE, MPI_SUM,
        comm);
    RUN(Reduce_scatter_block, Ireduce_scatter_block, source, in, 3, MPI_DOUBLE, MPI_SUM, comm);
}

/* World ranks 0 and 1 face rank 2. The root is rank 1, so rank 0 takes no part. */
static void rooted_between_groups(MPI_Comm comm) {
    int is_root = rank == 1, is_leaf = rank == 2;
    int root = is_leaf ? 1 : is_root ? MPI_ROOT : MPI_PROC_NULL;
    RUN(Bcast, Ibcast, out, 5, MPI_INT, root, comm);
    RUN(Reduce, Ireduce, out, in, 3, MPI_DOUBLE, MPI_SUM, root, comm);
    RUN(Gather, Igather, DATA_IF(is_leaf, out, 2, MPI_INT), DATA_IF(is_root, in, 2, MPI_INT), root,
        comm);
    RUN(Gatherv, Igatherv, DATA_IF(is_leaf, out, 7, MPI_INT),
        LISTED_DATA_IF(is_root, in, LIST(7, 100, 100), MPI_INT), root, comm);
    RUN(Scatter, Iscatter, DATA_IF(is_root, out, 2, MPI_INT), DATA_IF(is_leaf, in, 2, MPI_INT),
        root, comm);
    RUN(Scatterv, Iscatterv, LISTED_DATA_IF(is_root, out, LIST(7, 100, 100), MPI_INT),
        DATA_IF(is_leaf, in, 7, MPI_INT), root, comm);
}

static void unrooted_between_groups(MPI_Comm comm) {
    struct list *counts = rank == 2 ? LIST(1, 2, 100) : LIST(rank + 1, 100, 100);
    RUN(Barrier, Ibarrier, comm);
    RUN(Allreduce, Iallreduce, out, in, 4, MPI_DOUBLE, MPI_SUM, comm);
    RUN(Allgather, Iallgather, out, rank == 2 ? 5 : 3, MPI_INT, in, rank == 2 ? 3 : 5, MPI_INT,
        comm);
    RUN(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    RUN(Alltoallv, Ialltoallv, out, COUNTS(counts), SPREAD, MPI_INT, in, COUNTS(counts), SPREAD,
        MPI_INT, comm);
    RUN(Reduce_scatter, Ireduce_scatter, out, in,
        COUNTS(rank == 2 ? LIST(4, 100, 100) : LIST(1, 3, 100)), MPI_DOUBLE, MPI_SUM, comm);
}

static void with_neighbors(MPI_Comm comm) {
    struct list *counts = LIST(3, 3, 100);
    MPI_Aint offsets[] = {0, 64};
    MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT, BAD_TYPE};
    RUN(Neighbor_allgather, Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, comm);
    RUN(Neighbor_allgatherv, Ineighbor_allgatherv, out, 3, MPI_INT, in, COUNTS(counts), SPREAD,
        MPI_INT, comm);
    RUN(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    RUN(Neighbor_alltoallv, Ineighbor_alltoallv, out, COUNTS(counts), SPREAD, MPI_INT, in,
        COUNTS(counts), SPREAD, MPI_INT, comm);
    RUN(Neighbor_alltoallw, Ineighbor_alltoallw, out, COUNTS(counts), offsets, types, in,
        COUNTS(counts), offsets, types, comm);
}

int main(void) {
    MPI_Comm reversed, side, between, ring, line, fan;
    MPI_Init(NULL, NULL);
    rank = world_rank();
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 0, &between);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){1}, 0, &ring);
    MPI_Graph_create(MPI_COMM_WORLD, RANKS, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &line);
    /* Each rank sends to those above it. */
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, (int[]){0, 1}, (int[]){1, 1}, 2 - rank,
                                   (int[]){rank + 1, 2}, (int[]){1, 1}, MPI_INFO_NULL, 0, &fan);
    for (form = BLOCKING; form <= LAST_FORM; form++) {
        for (int in_place = 0; in_place < 2; in_place++) {
            setting = in_place ? "in-place" : "ordinary";
            rooted(reversed, 2 - rank, in_place);
            unrooted(reversed, 2 - rank, in_place);
        }
        setting = "between";
        rooted_between_groups(between);
        unrooted_between_groups(between);
        setting = "ring";
        with_neighbors(ring);
        setting = "line";
        with_neighbors(line);
        setting = "fan";
        with_neighbors(fan);
    }
    MPI_Finalize();
    return 0;
}
