/* One collective operation, with the calls of all its members. */
#ifndef ANALYSIS_WAITS_REPLAY_COLLECTIVE_INSTANCE_H
#define ANALYSIS_WAITS_REPLAY_COLLECTIVE_INSTANCE_H

#include "analysis/waits/trace/timeline.h"

/* Positions in the second group of an intercommunicator have this bit. */
#define SECOND_GROUP (INT64_C(1) << 32)

/* A member's start of the collective, or its return to MPI after it started a nonblocking one. */
struct arrival {
    struct moment moment;
    union {
        int64_t position;      /* of a start: the member's rank in the communicator */
        int64_t away_since_ns; /* of a return */
    };
};

typedef ARRAY_OF(struct arrival) arrival_list; /* in order of time */

struct collective_instance {
    const struct role *role;
    int32_t root;
    struct comm_state *comm; /* while it is in that one's queue */
    uint64_t number;         /* on its communicator */
    size_t size, references;
    bool is_between_groups;
    bool is_binding;   /* it moves data, so nobody leaves before those whom it needs have come */
    bool is_uncertain; /* some members' calls may be missing */
    int64_t first_end_ns;
    arrival_list arrivals, returns;
    size_t root_arrival; /* plus one */
    struct moment last;  /* the last arrival, with the latest times of all by the other clocks */
    bool has_missing_member;
    struct moment missing_member;
    struct collective_instance *next_spare;
};

static inline void keep_latest(struct moment *latest, const struct moment *later) {
    struct moment earlier = *latest;
    *latest = *later;
    latest->ideal_ns = time_max(earlier.ideal_ns, later->ideal_ns);
    if (earlier.changed_ns > later->changed_ns)
        latest->changed_ns = earlier.changed_ns;
}

#endif
