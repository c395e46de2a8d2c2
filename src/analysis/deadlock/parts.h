/* What the files behind standstill_read share. standstill.c reads where the threads are, and
 * standstill_history.c what led up to that. From this evidence standstill_needs.c works out whom
 * each waits for, with a file for messages and one for collectives. */
#ifndef ANALYSIS_DEADLOCK_PARTS_H
#define ANALYSIS_DEADLOCK_PARTS_H

#include "analysis/deadlock/calls.h"
#include "analysis/deadlock/deadlock.h"
#include "base/hash.h"
#include "model/record.h"

/* A request has UNKNOWN_NEED if some rank may hold it up, and the log does not say which. */
enum { UNKNOWN_NEED = NO_NEED - 1, RECENT_COLLECTIVES = 4 };

/* Sends on one channel that no completed receive has taken. */
struct leftover {
    struct envelope envelope;
    uint64_t count, served;      /* pending receives take the earliest */
    mpelog_pending last_request; /* the last that a poll could complete; its name may be NO_NAME */
};

/* A rank's calls in one sequence of collectives. */
struct history {
    uint64_t count;
    struct {
        uint32_t name;
        int32_t root;
    } recent[RECENT_COLLECTIVES];
};

struct evidence {
    struct call_rule *rules;           /* by name */
    ARRAY_OF(mpelog_pending) requests; /* all that are pending, and the blocking calls */
    /* By request_key: a send's place among the leftovers of its channel, or a collective's in its
     * sequence. They count from 1, and 0 is for none. */
    struct map places;
    struct map leftovers;      /* by channel_key */
    struct map histories;      /* by history_key */
    struct map members_hashes; /* by communicator; only if a rank is making a window or file */
};

static inline bool is_rank(const struct standstill *standstill, int32_t rank) {
    return rank >= 0 && rank < standstill->rank_count;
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

/* The sequences in which collectives are counted. */
enum sequence_kind { OF_COMM, OF_NAME, OF_STARTS, OF_INITS, OF_OBJECTS, OF_LEADERS };

/* `subject` is a communicator, a hash of members for OF_OBJECTS, and a rank for OF_LEADERS. */
static inline uint64_t sequence_key(enum sequence_kind kind, uint64_t subject, uint32_t name) {
    return hash_word(hash_word(hash_word(0, kind), subject),
                     kind == OF_COMM || kind == OF_OBJECTS ? 0 : name);
}

static inline enum sequence_kind sequence_of(const struct call_rule *rule, bool is_start) {
    return is_start                                                        ? OF_STARTS
           : rule->order == AMONG_ITS_LIKE || rule->order == FIRST_IN_COMM ? OF_NAME
                                                                           : OF_COMM;
}

static inline uint64_t history_key(uint64_t sequence, int32_t rank) {
    return hash_word(sequence, (uint32_t)rank);
}

/* standstill.c */
struct halt *halt_of(const struct standstill *standstill, int32_t rank, uint32_t thread);
void add_wish(struct standstill *standstill, struct halt *halt, mpelog_pending request);

/* standstill_history.c: goes through all records. Gives the threads that poll their wishes. */
void read_history(struct standstill *standstill, struct evidence *evidence);

typedef ARRAY_OF(struct leftover *) leftover_list;

struct needs_finder {
    struct standstill *standstill;
    struct evidence *evidence;
    struct map needs_by_key;
    struct map served;        /* by request_key: how many such receives a send has reached */
    struct map fitting_sends; /* a leftover_list by the channel_key of an envelope with wildcards */
};

enum { KEY_OF_PEER = 1, KEY_OF_ANY_SOURCE };

/* standstill_needs.c. find_needs fills in the need of each wish, mismatches and near misses. */
void find_needs(struct standstill *standstill, struct evidence *evidence);
void add_rank(const struct standstill *standstill, rising_ranks *ranks, int32_t rank);
/* Takes over the ranks, in any order. With none it returns NO_NEED. */
uint32_t keep_need(struct standstill *standstill, struct need need);
bool recall_need(const struct needs_finder *finder, uint64_t key, uint32_t *need);
uint32_t remember_need(struct needs_finder *finder, uint64_t key, uint32_t need);
uint32_t need_of_peer(struct needs_finder *finder, int32_t peer);
/* False if there are none, or some are of another job. */
bool list_members(const struct standstill *standstill, const struct halted_comm *comm,
                  size_t first_range, size_t end_range, rising_ranks *members);

/* standstill_messages.c */
void serve_receives(struct needs_finder *finder);
uint32_t need_of_receive(struct needs_finder *finder, const mpelog_pending *receive);
uint32_t need_of_send(struct needs_finder *finder, const mpelog_pending *send);
/* Once all wishes of the thread have their needs. */
void allow_for_buffering(const struct standstill *standstill, struct halt *halt);

/* standstill_collectives.c */
uint32_t need_of_operation(struct needs_finder *finder, struct wish *wish);

/* standstill_cycles.c: marks the ranks that wait for each other in a cycle that no other can break.
 */
void find_cycles(struct standstill *standstill);

#endif
