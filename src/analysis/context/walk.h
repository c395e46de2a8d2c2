/* Reads records with their context. A record belongs to the group in force at its start, and a
 * thread's time is cut into stretches in which no state begins or ends and no value changes.
 * No step takes longer for the number of open states, of which a thread may have thousands. */
#ifndef ANALYSIS_CONTEXT_WALK_H
#define ANALYSIS_CONTEXT_WALK_H

#include "analysis/context/active_states.h"
#include "analysis/context/active_values.h"
#include "model/ends.h"
#include "model/filter.h"

#include <signal.h>

/* One thread. */
struct strand {
    int32_t rank;
    int64_t now_ns; /* the start of the record or stretch */
    /* The open states that take exclusive time, but for folded polls. The last has it. */
    struct state_list nested;
    /* Folded polls and, if the criteria is about sites, calls. Each has a group and a time of its
     * own, while all other states have the thread's. */
    struct state_list singles;
    uint32_t group;        /* at present, or NO_GROUP */
    uint32_t last_group;   /* of the latest stretch */
    int64_t last_group_ns; /* since when all stretches had it */
    void *notes;           /* the visitor's own; NULL at first */

    state_ends open;
    struct state_list ended; /* at this very time, so that a reading still finds them */
    struct active_values values;
    int64_t context_until_ns, call_start_ns, lifetime_end_ns;
    uint64_t call_site, shared_version;
    struct context context;
    bool is_listed;
};

struct time_stretch {
    int64_t length_ns;
    /* What folded polls leave of that, for the last nested state or else for no state. */
    int64_t own_ns;
    struct active_state *owner; /* that state, or NULL */
    uint32_t group;             /* the owner's, or else the thread's */
};

struct context_visitor {
    /* Every record of the window, in order within its rank. `state` is NULL for other kinds. */
    void (*record)(void *self, struct strand *strand, const mpelog_record *record,
                   struct active_state *state, uint32_t group);
    /* The rest may be NULL. The stretches cover each thread's lifetime within the window. */
    void (*stretch)(void *self, struct strand *strand, const struct time_stretch *stretch);
    /* For each state that has a length, once no stretch and no record can lie within it. */
    void (*end_state)(void *self, struct strand *strand, struct active_state *state);
    void (*end_strand)(void *self, struct strand *strand);
    /* No more will come of the ranks so far, which are at most 1/128 of all, rounded up. */
    void (*end_ranks)(void *self);
    void *self;
};

struct context_walk {
    mpelog_file *log;
    const struct filter *filter;  /* its names are left to the visitor */
    struct classifier classifier; /* its first four members */
    struct context_visitor visitor;
    bool nested_is_work;   /* such attributes of a thread then take exclusive time, as regions do */
    uint64_t most_records; /* or 0 */
    const volatile sig_atomic_t *stop; /* may be NULL */
    bool is_too_large;                 /* one of those two has ended the walk */
    uint64_t thread_ns; /* the selected threads' time in the window, if stretches are visited */
};

/* It stops once the classifier's error is set. */
bool context_walk(struct context_walk *walk);

#endif
