/* Where each rank stood when its log ended, and for whom it was waiting. */
#ifndef ANALYSIS_DEADLOCK_DEADLOCK_H
#define ANALYSIS_DEADLOCK_DEADLOCK_H

#include "analysis/deadlock/verdict.h"
#include "base/map.h"

enum { NO_NAME = UINT32_MAX, NO_NEED = UINT32_MAX };

/* A running job is not read at one instant, and a send may yet be buffered. So a wait counts
 * towards a deadlock only once it is this old. */
enum { SETTLED_WAIT_NS = 250000000 };

struct envelope {
    int32_t sender, receiver, tag;
    int64_t comm; /* -1 if unknown */
};

/* Ranks that must act before a call can return. Ranks in one collective share a need. */
struct need {
    enum { NEEDS_ALL, NEEDS_ANY, NEEDS_SOME /* at least one, and MPI may want them all */ } kind;
    rising_ranks ranks;
};

/* Why a thread may go on though what it waits for does not come. */
enum escape {
    BY_GIVING_UP = 1 << 0,   /* it polls */
    BY_BUFFERING = 1 << 1,   /* a standard send */
    BY_EARLY_RETURN = 1 << 2 /* a collective call */
};

/* One thing that a thread waits for. */
struct wish {
    mpelog_pending request;
    uint32_t need; /* NO_NEED if no rank is known to hold it up */
    uint32_t escapes;
};

struct halt {
    int32_t rank;
    uint32_t thread;
    bool is_alive, is_in_call, is_polling, any_will_do;
    bool is_unfollowed; /* it may wait for ranks that its wishes do not name */
    /* The open call, or else the last; its name is NO_NAME if there is none. While the thread
     * polls, this starts where the polling did. */
    mpelog_record call;
    uint32_t region; /* the innermost open state of the user's, or NO_NAME */
    ARRAY_OF(struct wish) wishes;
};

struct halted_rank {
    bool has_log, is_in_cycle;
    bool may_be_in_cycle; /* it is, if the caveats of ranks and the escapes do not matter */
    bool may_hide_calls;  /* it may be in a call that has left no trace */
    uint32_t status, caveats, selection;
    size_t first_halt, halt_count;
};

/* Ranks that are at the same place in a communicator's order of collectives, in different ones. */
struct mismatch {
    int64_t comm;
    int32_t rank, other_rank;
    uint32_t name, other_name;
    int32_t root, other_root; /* -1 for none */
};

/* A send that nobody takes, and that differs in one respect from a receive that gets nothing. */
struct near_miss {
    struct envelope receive, send;
};

struct halted_comm {
    char *name;
    uint32_t kind; /* enum mpelog_comm_kind */
    ARRAY_OF(mpelog_range) ranges;
    size_t first_group_ranges;
    uint64_t members_hash;
};

struct standstill {
    mpelog_file *log;
    struct error *error;
    int32_t rank_count;
    int64_t end_ns;
    bool is_live;
    bool wants_later_look; /* at a young cycle, or a young call that cannot be followed */
    struct halted_rank *ranks;
    ARRAY_OF(struct halt) halts; /* by rank and thread */
    ARRAY_OF(struct need) needs;
    ARRAY_OF(struct mismatch) mismatches;
    ARRAY_OF(struct near_miss) near_misses;
    struct map comms; /* struct halted_comm by id, for those in which something waits */
};

bool standstill_read(struct standstill *standstill, mpelog_file *log, struct error *error);
void standstill_free(struct standstill *standstill);

static inline const char *name_of(const struct standstill *standstill, uint32_t name) {
    const mpelog_name *row = mpelog_name_at(standstill->log, name);
    return row ? row->text : "";
}

/* How long the thread has been in its call, has polled, or has been outside MPI. */
static inline int64_t time_there(const struct standstill *standstill, const struct halt *halt) {
    return standstill->end_ns -
           (halt->is_in_call || halt->is_polling ? halt->call.start_ns : halt->call.end_ns);
}

static inline bool is_young_wait(const struct standstill *standstill, const struct halt *halt) {
    return standstill->is_live && (halt->is_in_call || halt->is_polling) &&
           time_there(standstill, halt) < SETTLED_WAIT_NS;
}

/* The caller frees the items. */
rising_ranks ranks_awaited_by(const struct standstill *standstill, const struct halt *halt);

#endif
