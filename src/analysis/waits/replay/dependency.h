/* Something that a call cannot end without. It is known once the partner's record has come, and
 * stays in a queue of the call's timeline until the records have passed the end of the call. */
#pragma once

#include "analysis/waits/trace/timeline.h"

/* A wait that the log only suggests must be longer than this. */
enum { LEAST_PRESUMED_NS = 20000 };

enum dependency_kind { ON_SENDER, ON_RECEIVER, ON_MEMBERS, ON_PROGRESS };

/* A member's start of the collective, or its return to MPI after it started a nonblocking one. */
struct arrival {
    struct moment moment;
    union {
        int64_t position;      /* of a start: the member's rank in the communicator */
        int64_t away_since_ns; /* of a return */
    };
};

typedef ARRAY_OF(struct arrival) arrival_list; /* in order of time */

/* One collective operation, with the calls of all its members. */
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

/* A partner's return to MPI between these times may free the waiter. */
struct awaited_progress {
    struct timeline *waiter;
    int64_t from_ns, end_ns;
    enum pattern pattern;
};

struct dependency {
    enum dependency_kind kind;
    struct moment partner; /* the start of the send, the posting of the receive, or a return */
    union {
        struct {
            int64_t posted_ns, comm;
            int32_t tag;
        } message;
        struct {
            struct timeline *sender;
            int64_t sent_ns; /* the end of the call that completes the send */
        } posting;
        struct {
            struct collective_instance *instance; /* it holds a reference */
            int64_t position;
        } membership;
        struct awaited_progress progress;
        struct dependency *next_spare;
    };
};

/* Keeps dependencies and collective instances for further use, as most records make one. */
struct dependency_pool {
    const struct trace *trace;
    struct dependency *spares;
    struct collective_instance *spare_instances;
};

/* NULL if memory runs out. */
struct dependency *dependency_new(struct dependency_pool *pool, enum dependency_kind kind);
void dependency_free(struct dependency_pool *pool, struct dependency *dependency);
/* Has one reference, empty lists and zeros. NULL if memory runs out. */
struct collective_instance *instance_new(struct dependency_pool *pool);
void instance_release(struct dependency_pool *pool, struct collective_instance *instance);
void dependency_pool_close(struct dependency_pool *pool);

/* Takes the dependency over. */
void queue_add(struct dependency_pool *pool, dependency_queue *queue, int64_t at_ns,
               struct dependency *dependency);
struct dependency *queue_take(dependency_queue *queue);
void queue_free(struct dependency_pool *pool, dependency_queue *queue);

static inline void queue_drop_before(struct dependency_pool *pool, dependency_queue *queue,
                                     int64_t ns) {
    while (UNLIKELY(queue->count && queue->items[0].at_ns < ns))
        dependency_free(pool, queue_take(queue));
}
