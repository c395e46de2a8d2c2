/* Lines up collectives: the n-th that each member starts on a communicator is one instance. Where
 * calls may be missing from the log, times and names keep the count in step. */
#ifndef ANALYSIS_WAITS_REPLAY_COLLECTIVES_H
#define ANALYSIS_WAITS_REPLAY_COLLECTIVES_H

#include "analysis/waits/replay/dependency.h"
#include "analysis/waits/trace/timelines.h"

struct comm_member {
    int64_t position;
    uint64_t next; /* the number of its next instance */
};

/* A communicator, or its persistent collectives of one kind, which need not be started in order. */
struct comm_state {
    struct map members; /* by rank; those with a log */
    bool is_between_groups, is_uncertain;
    bool may_skip; /* a member's calls may be missing in the middle of the run */
    /* From `head` on, the instances that some member has yet to join. */
    ARRAY_OF(struct collective_instance *) queue;
    size_t head;
    uint64_t first, next, searched; /* numbers of instances */
};

/* What the log cannot tell about its collectives. */
struct collective_gaps {
    bool has_neighborhoods, has_rootless, has_commless, has_mismatches;
    int64_t skew_ns; /* the most by which a member left a collective before another came */
};

struct collectives {
    const struct trace *trace;
    const struct timelines *timelines;
    struct dependency_pool *pool;
    struct map groups; /* where `ranges` has the members, by communicator */
    ARRAY_OF(mpelog_range) ranges;
    struct map comms; /* of pointers to struct comm_state */
    size_t prune_at;
    struct collective_gaps gaps;
};

/* Close them after a failure too. */
bool collectives_open(struct collectives *all, const struct timelines *timelines,
                      struct dependency_pool *pool);
void collectives_close(struct collectives *all);

/* The thread starts a collective. The call that completes it gets a dependency on the members. */
void collectives_join(struct collectives *all, struct timeline *timeline,
                      const mpelog_record *record);

#endif
