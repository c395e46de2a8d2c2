/* For whom each MPI call can wait. */
#ifndef ANALYSIS_DEADLOCK_CALLS_H
#define ANALYSIS_DEADLOCK_CALLS_H

#include "mpelog.h"

#include <stdbool.h>

enum way {
    UNFOLLOWED, /* it can wait for other ranks, and the log does not say which */
    LOCAL,      /* it waits for none */
    SENDS,
    RECEIVES,
    WAITS_FOR_ALL,
    WAITS_FOR_ANY,
    TESTS,
    PROBES,
    TESTS_EPOCH,
    MEETS, /* a collective that blocks */
    STARTS_MEETING
};

/* Which members a collective cannot do without. */
enum reach {
    ALL_MEMBERS,
    SOME_MEMBERS, /* that is for MPI to choose */
    FROM_ROOT,
    TO_ROOT,
    MAYBE_NONE,    /* most MPIs return at once */
    REMOTE_LEADER, /* all members, and then the group of another leader */
    ANOTHER_JOB    /* all members, and then processes that have no log here */
};

/* How to tell that two ranks are in the same collective. */
enum order {
    NO_COLLECTIVE,
    IN_COMM,        /* by its place among all those of its communicator, window or file */
    IN_WORLD,       /* the same for a call that names none */
    FIRST_IN_COMM,  /* it makes its communicator, which older logs do not name */
    AMONG_ITS_LIKE, /* by its place among calls of its name, as programs get away with skipping it
                     */
    /* Once it has returned, the log names the window or file that it made and not the communicator.
     * So it is counted among those that are made with the same members. */
    AMONG_OBJECTS
};

struct call_rule {
    enum way way;
    enum reach reach;
    enum order order;
    bool is_persistent; /* it prepares a request, whose starts have the `reach` */
};

/* A rule for each name of the log, which the caller frees. NULL if memory runs out. */
struct call_rule *rules_of_calls(mpelog_file *log);

static inline bool is_rooted(const struct call_rule *rule) {
    return rule->reach == FROM_ROOT || rule->reach == TO_ROOT;
}

/* -1 if it is unknown. */
static inline int64_t comm_of_call(const struct call_rule *rule, const mpelog_record *call) {
    return call->fields & MPELOG_HAS_COMM ? call->comm : rule->order == IN_WORLD ? 0 : -1;
}

#endif
