/* What led up to the state of a job, from one pass over all its records: the sends that nobody has
 * received, how far each rank has come in its collectives, and what each thread did last. */
#pragma once

#include "analysis/deadlock/job_state.h"
#include "base/hash.h"
#include "model/record.h"

enum { RECENT_COLLECTIVES = 4 };

struct envelope {
    int32_t sender, receiver, tag;
    int64_t comm; /* -1 if unknown */
};

/* Sends on one channel that no completed receive has taken. */
struct unreceived_sends {
    struct envelope envelope;
    uint64_t count, matched;     /* pending receives take the earliest */
    mpelog_pending last_request; /* the last that a poll could complete; its name may be NO_NAME */
};

/* A rank's calls in one sequence of collectives. */
struct call_sequence {
    uint64_t count;
    struct {
        uint32_t name;
        int32_t root;
    } recent[RECENT_COLLECTIVES];
};

/* The polls that a thread has made since its last other call. */
struct polling {
    uint64_t calls;
    int64_t start_ns, end_ns, pause_ns;
    bool has_tests, has_probes, has_unlike_probes, has_epochs;
    mpelog_record last;  /* the last that returned */
    mpelog_record probe; /* what all probes have in common */
};

struct thread_history {
    mpelog_record last_call; /* its name is NO_NAME if there is none */
    struct polling polling;
    int64_t completed_ns; /* when a call of the thread last completed a request */
};

struct history {
    struct thread_history *threads; /* in the order of the job's */
    struct map unreceived;          /* struct unreceived_sends, by channel_key */
    struct map sequences;           /* struct call_sequence, by member_key */
    /* By the request_key of a pending request: a send's position among the unreceived ones of its
     * channel, or a collective's in its sequence. They count from 1, and 0 is for none. */
    struct map positions;
};

/* Free the history whether or not this succeeds. */
bool history_read(struct history *history, const struct job_state *job);
void history_free(struct history *history);

static inline bool is_rooted(const struct call_info *info) {
    return info->waits_for == WAITS_FOR_ROOT || info->waits_for == WAITS_FOR_ALL_AT_ROOT;
}

static inline uint64_t channel_key(struct envelope envelope) {
    return hash_word(
        hash_word(hash_word(0, timeline_key(envelope.sender, (uint32_t)envelope.receiver)),
                  (uint64_t)envelope.comm),
        (uint32_t)envelope.tag);
}

static inline struct envelope envelope_of(const mpelog_pending *request) {
    if (request->kind == MPELOG_PENDING_RECEIVE)
        return (struct envelope){request->peer, request->rank, request->tag, request->comm};
    return (struct envelope){request->rank, request->peer, request->tag, request->comm};
}

/* One MPI_Startall gives many requests the same start. */
static inline uint64_t request_key(const mpelog_pending *request) {
    uint64_t what =
        request->kind == MPELOG_PENDING_OPERATION
            ? hash_word(hash_word(request->name, (uint32_t)request->rank), (uint64_t)request->comm)
            : channel_key(envelope_of(request));
    return hash_word(hash_word(what, request->thread), (uint64_t)request->start_ns);
}

/* Each rank's collectives are counted in sequences. The members' n-th calls belong together. */
enum sequence_kind {
    OF_COMM,    /* all collectives on a communicator */
    OF_NAME,    /* those of one name on it */
    OF_STARTS,  /* the starts of persistent collectives of one name on it */
    OF_INITS,   /* the calls that prepared those */
    OF_OBJECTS, /* the windows and files that were made with the same members */
    OF_LEADERS  /* the calls of MPI_Intercomm_create that name one remote leader */
};

/* `subject` is a communicator, a hash of members for OF_OBJECTS, and a rank for OF_LEADERS. */
static inline uint64_t sequence_key(enum sequence_kind kind, uint64_t subject, uint32_t name) {
    return hash_word(hash_word(hash_word(0, kind), subject),
                     kind == OF_COMM || kind == OF_OBJECTS ? 0 : name);
}

static inline enum sequence_kind sequence_of(const struct call_info *info, bool is_start) {
    return is_start                                                             ? OF_STARTS
           : info->order == ORDER_BY_NAME || info->order == ORDER_FIRST_IN_COMM ? OF_NAME
                                                                                : OF_COMM;
}

static inline uint64_t member_key(uint64_t sequence, int32_t rank) {
    return hash_word(sequence, (uint32_t)rank);
}
