/* What an MPI call means to a reader of logs. The answers come from a table that the build
 * generates from wrappers/calls.txt, where "waits_for=root" sets `waits_for` to WAITS_FOR_ROOT.
 * The first value of each enum is the default. */
#pragma once

#include "mpelog.h"

#include <stdbool.h>

/* Who can hold up a call or, if it is not blocking, the request that it starts. */
enum call_waits_for {
    WAITS_FOR_NOBODY,
    WAITS_FOR_UNKNOWN, /* other ranks, but the log does not say which */
    WAITS_FOR_RECEIVER,
    WAITS_FOR_SENDER,
    WAITS_FOR_ALL_REQUESTS,
    WAITS_FOR_ANY_REQUEST,
    /* From here on, the call is collective. */
    WAITS_FOR_ALL_MEMBERS,
    WAITS_FOR_SOME_MEMBERS, /* MPI chooses which */
    WAITS_FOR_ROOT,         /* data flows from the root */
    WAITS_FOR_ALL_AT_ROOT,  /* data flows to the root, so the root waits for all */
    WAITS_FOR_LOWER_RANKS,
    WAITS_FOR_NEIGHBORS,
    WAITS_FOR_MAYBE_NOBODY,  /* most MPIs return at once */
    WAITS_FOR_REMOTE_LEADER, /* all members, and then the group of another leader */
    WAITS_FOR_OTHER_JOB      /* all members, and then processes that have no log here */
};

/* Only the operations that some analysis or format treats in a way of their own. */
enum call_operation {
    DOES_OTHER,
    DOES_INIT,
    DOES_SESSION_INIT,
    DOES_FINALIZE,
    DOES_ABORT,
    DOES_PROBE,
    DOES_BARRIER,
    DOES_BCAST,
    DOES_SCATTER,
    DOES_SCATTERV,
    DOES_GATHER,
    DOES_GATHERV,
    DOES_REDUCE,
    DOES_ALLGATHER,
    DOES_ALLGATHERV,
    DOES_ALLTOALL,
    DOES_ALLTOALLV,
    DOES_ALLTOALLW,
    DOES_ALLREDUCE,
    DOES_REDUCE_SCATTER,
    DOES_REDUCE_SCATTER_BLOCK,
    DOES_SCAN,
    DOES_EXSCAN,
    DOES_PUT,
    DOES_GET,
    DOES_ACCUMULATE,
    DOES_GET_ACCUMULATE,
    DOES_COMPARE_AND_SWAP,
    DOES_FENCE,
    DOES_TEST_EPOCH,
    DOES_READ,
    DOES_WRITE,
    OPERATION_COUNT
};

/* The state of a persistent collective only prepares it. Each start is an event of that name. */
enum call_form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT };

enum send_mode {
    SEND_MODE_STANDARD,
    SEND_MODE_BUFFERED,
    SEND_MODE_SYNCHRONOUS,
    SEND_MODE_READY,
    SEND_MODE_PARTITIONED
};

/* How to tell that two ranks are in the same instance of a collective. */
enum call_order {
    ORDER_IN_COMM,  /* by its place among all collectives of its communicator, window or file */
    ORDER_IN_WORLD, /* the same, for a call that names no communicator */
    ORDER_FIRST_IN_COMM, /* it makes the communicator that it is logged on */
    ORDER_BY_NAME,       /* among the calls of its name, as programs get away with skipping it */
    /* Once it has returned, the log names the window or file that it made and not the communicator.
     * So it is counted among the objects that are made with the same members. */
    ORDER_OF_OBJECTS
};

struct call_info {
    uint32_t family;         /* enum mpelog_family */
    uint8_t waits_for;       /* enum call_waits_for */
    uint8_t does;            /* enum call_operation */
    uint8_t form;            /* enum call_form */
    uint8_t send_mode;       /* enum send_mode */
    uint8_t order;           /* enum call_order */
    bool has_varying_counts; /* a member of the collective may have nothing to give or get */
    uint16_t id;             /* the same for all forms of a call; 0 if it is not in the table */
};

/* Takes "MPI_Send", "MPI_Send_c" or MPE1's "SEND". It searches the table, so ask once for each
 * name and not for each record. */
struct call_info call_info_named(const char *text);
/* For any name of a log, whose family it keeps. One that is no MPI call has only the defaults. */
struct call_info call_info_of(const mpelog_name *name);

static inline bool is_collective(const struct call_info *call) {
    return call->waits_for >= WAITS_FOR_ALL_MEMBERS;
}

static inline bool is_blocking_send(const struct call_info *call) {
    return call->waits_for == WAITS_FOR_RECEIVER && call->form == FORM_BLOCKING;
}

static inline bool is_init_call(const mpelog_name *name) {
    return call_info_of(name).does == DOES_INIT;
}

static inline bool is_finalize_call(const mpelog_name *name) {
    return call_info_of(name).does == DOES_FINALIZE;
}

/* The generated table. The first row that fits counts, and one with an id of 0 ends it. */
extern const struct call_row {
    char glob[40];
    struct call_info info;
} call_table[];
