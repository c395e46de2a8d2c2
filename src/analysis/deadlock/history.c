/* One pass over the records: the sends that nobody has taken, how far each rank has come in its
 * collectives, and what the threads did last. */
#include "analysis/deadlock/parts.h"

#include <stdlib.h>

/* Polling that has paused for this long, and for twice its last pause, has stopped. */
enum { LAST_POLL_NS = 100000000 };

/* The polls that a thread has made since its last other call. */
struct polling {
    uint64_t calls;
    int64_t start_ns, end_ns, pause_ns;
    bool has_tests, has_probes, has_unlike_probes, has_epochs;
    mpelog_record last, probe;
};

struct past {
    struct polling polling;
    int64_t completed_ns; /* when a call of the thread last completed a request */
};

struct historian {
    struct standstill *standstill;
    struct evidence *evidence;
    struct past *pasts; /* one for each halt */
};

static mpelog_pending request_of(const mpelog_record *record, enum mpelog_pending_kind kind) {
    return (mpelog_pending){.rank = record->rank,
                            .thread = record->thread,
                            .name = record->name,
                            .kind = kind,
                            .waiter = -1,
                            .peer = record->peer,
                            .tag = record->tag,
                            .comm = record->fields & MPELOG_HAS_COMM ? record->comm : -1,
                            .bytes = record->bytes,
                            .start_ns = record->start_ns};
}

static void note_place(struct evidence *evidence, const mpelog_pending *request, uint64_t place) {
    uint64_t *wanted = map_find(&evidence->places, request_key(request));
    if (wanted)
        *wanted = place;
}

static void note_leftover(struct historian *historian, const mpelog_record *message) {
    mpelog_pending send = request_of(message, MPELOG_PENDING_SEND);
    struct leftover *leftover =
        map_insert(&historian->evidence->leftovers, channel_key(envelope_of(&send)));
    if (!leftover) {
        fail_memory(historian->standstill->error);
        return;
    }
    if (leftover->count++ == 0)
        leftover->last_request.name = NO_NAME;
    leftover->envelope = envelope_of(&send);
    note_place(historian->evidence, &send, leftover->count);
    if (historian->evidence->rules[send.name].way != SENDS &&
        !(message->fields & MPELOG_HAS_COMPLETED) &&
        !strcasestr(name_of(historian->standstill, send.name), "bsend"))
        leftover->last_request = send;
}

/* Returns the call's place in the sequence. */
static uint64_t count_call(struct historian *historian, uint64_t sequence,
                           const mpelog_record *call) {
    struct history *history =
        map_insert(&historian->evidence->histories, history_key(sequence, call->rank));
    if (!history) {
        fail_memory(historian->standstill->error);
        return 0;
    }
    size_t place = ++history->count % RECENT_COLLECTIVES;
    history->recent[place].name = call->name;
    bool has_root =
        (call->fields & MPELOG_HAS_PEER) && is_rooted(&historian->evidence->rules[call->name]);
    history->recent[place].root = has_root ? call->peer : -1;
    return history->count;
}

/* An event is a start of a persistent collective. */
static void note_collective(struct historian *historian, const mpelog_record *call) {
    struct evidence *evidence = historian->evidence;
    const struct call_rule *rule = &evidence->rules[call->name];
    mpelog_pending request = request_of(call, MPELOG_PENDING_OPERATION);
    request.comm = comm_of_call(rule, call);
    uint64_t comm = (uint64_t)request.comm;
    if (rule->order == AMONG_OBJECTS) {
        const uint64_t *members = map_find(&evidence->members_hashes, comm);
        if (members && !(call->flags & MPELOG_OPEN))
            count_call(historian, sequence_key(OF_OBJECTS, *members, 0), call);
        return;
    }
    if (rule->reach == REMOTE_LEADER && (call->fields & MPELOG_HAS_PEER))
        count_call(historian, sequence_key(OF_LEADERS, (uint64_t)call->peer, call->name), call);
    if (!map_find(&historian->standstill->comms, comm))
        return;
    enum sequence_kind kind = sequence_of(rule, call->kind == MPELOG_EVENT);
    if (rule->is_persistent && kind != OF_STARTS)
        count_call(historian, sequence_key(OF_INITS, comm, call->name), call);
    note_place(evidence, &request,
               count_call(historian, sequence_key(kind, comm, call->name), call));
}

static struct past *past_of(const struct historian *historian, int32_t rank, uint32_t thread) {
    const struct halt *halt = halt_of(historian->standstill, rank, thread);
    return halt ? &historian->pasts[halt - historian->standstill->halts.items] : NULL;
}

static void note_completion(const struct historian *historian, int32_t rank, uint32_t thread,
                            int64_t at_ns) {
    struct past *past = past_of(historian, rank, thread);
    if (past)
        past->completed_ns = time_max(past->completed_ns, at_ns);
}

static void note_message(struct historian *historian, const mpelog_record *message) {
    if ((message->flags & MPELOG_OPEN) ||
        ((message->flags & MPELOG_UNMATCHED) && !(message->fields & MPELOG_HAS_POSTED)))
        note_leftover(historian, message);
    else
        note_completion(historian, message->peer, message->peer_thread, message->end_ns);
}

/* Keeps what all probes have in common, with wildcards for the rest. */
static void note_probe(struct polling *polling, const mpelog_record *probe) {
    const uint32_t whole = MPELOG_HAS_PEER | MPELOG_HAS_TAG | MPELOG_HAS_COMM;
    if (!polling->has_probes)
        polling->probe = *probe;
    polling->has_probes = true;
    mpelog_record *common = &polling->probe;
    common->fields &= probe->fields & ~((common->peer != probe->peer ? MPELOG_HAS_PEER : 0U) |
                                        (common->tag != probe->tag ? MPELOG_HAS_TAG : 0U) |
                                        (common->comm != probe->comm ? MPELOG_HAS_COMM : 0U));
    polling->has_unlike_probes = (common->fields & whole) != whole;
}

static void note_poll(struct polling *polling, const mpelog_record *poll, enum way way) {
    if (polling->calls == 0)
        polling->start_ns = poll->start_ns;
    else
        polling->pause_ns = poll->start_ns - polling->end_ns;
    polling->calls += poll->calls;
    polling->end_ns = time_max(polling->end_ns, poll->end_ns);
    polling->has_tests |= way == TESTS;
    polling->has_epochs |= way == TESTS_EPOCH;
    if (way == PROBES)
        note_probe(polling, poll);
    if (!(poll->flags & MPELOG_OPEN))
        polling->last = *poll;
}

static bool is_poll(enum way way) {
    return way == TESTS || way == PROBES || way == TESTS_EPOCH;
}

static void note_call(struct historian *historian, const mpelog_record *call) {
    struct standstill *standstill = historian->standstill;
    uint32_t family = mpelog_name_at(standstill->log, call->name)->family;
    struct halt *halt =
        is_mpi_family(family) ? halt_of(standstill, call->rank, call->thread) : NULL;
    if (!halt)
        return;
    struct polling *polling = &historian->pasts[halt - standstill->halts.items].polling;
    enum way way = historian->evidence->rules[call->name].way;
    if (is_poll(way))
        note_poll(polling, call, way);
    else if (family != MPELOG_FAMILY_QUERY && polling->calls > 0)
        *polling = (struct polling){0};
    if (!halt->is_in_call)
        halt->call = *call;
}

static void read_records(struct historian *historian) {
    mpelog_query *query = mpelog_query_open(historian->standstill->log);
    for (const mpelog_record *record; (record = mpelog_query_next(query));) {
        if (record->fields & MPELOG_HAS_COMPLETED)
            note_completion(historian, record->rank, record->thread, record->completed_ns);
        if (record->kind == MPELOG_MESSAGE)
            note_message(historian, record);
        if (record->kind == MPELOG_STATE)
            note_call(historian, record);
        if ((record->kind == MPELOG_STATE || record->kind == MPELOG_EVENT) &&
            historian->evidence->rules[record->name].order != NO_COLLECTIVE &&
            !(record->flags & MPELOG_FAILED))
            note_collective(historian, record);
    }
    mpelog_query_close(query);
}

static bool still_polls(const struct historian *historian, const struct halt *halt,
                        const struct past *past) {
    const struct standstill *standstill = historian->standstill;
    const struct polling *polling = &past->polling;
    int64_t idle_ns = standstill->end_ns - polling->end_ns;
    return halt->is_alive && standstill->ranks[halt->rank].status != MPELOG_FINISHED &&
           polling->calls > 1 && polling->last.calls > 0 && past->completed_ns < polling->end_ns &&
           (!halt->is_in_call || is_poll(historian->evidence->rules[halt->call.name].way)) &&
           (!standstill->is_live || idle_ns < LAST_POLL_NS || idle_ns / 2 < polling->pause_ns);
}

static void add_probe(struct historian *historian, struct halt *halt, const mpelog_record *probe) {
    struct standstill *standstill = historian->standstill;
    mpelog_pending receive = request_of(probe, MPELOG_PENDING_RECEIVE);
    receive.waiter = (int32_t)halt->thread;
    receive.start_ns = halt->call.start_ns;
    receive.peer = probe->fields & MPELOG_HAS_PEER ? probe->peer : MPELOG_ANY;
    receive.tag = probe->fields & MPELOG_HAS_TAG ? probe->tag : MPELOG_ANY;
    add_wish(standstill, halt, receive);
    if (!ARRAY_PUSH(historian->evidence->requests, receive) ||
        !map_insert(&standstill->comms, (uint64_t)receive.comm))
        fail_memory(standstill->error);
}

/* The log does not say which requests a test was given, so any of the rank's may be meant. */
static void offer_to_tests(struct historian *historian, const mpelog_pending *request) {
    struct standstill *standstill = historian->standstill;
    const struct halted_rank *rank = &standstill->ranks[request->rank];
    for (size_t index = rank->first_halt; index < rank->first_halt + rank->halt_count; index++) {
        struct halt *halt = &standstill->halts.items[index];
        if (halt->is_polling && historian->pasts[index].polling.has_tests)
            add_wish(standstill, halt, *request);
    }
}

static void offer_sends_to_tests(struct historian *historian) {
    struct evidence *evidence = historian->evidence;
    size_t position = 0;
    for (const struct leftover *leftover;
         (leftover = map_next(&evidence->leftovers, &position, NULL));) {
        const mpelog_pending *send = &leftover->last_request;
        if (send->name == NO_NAME || !is_rank(historian->standstill, send->rank) ||
            map_find(&evidence->places, request_key(send)))
            continue;
        uint64_t *place = map_insert(&evidence->places, request_key(send));
        if (place && map_insert(&historian->standstill->comms, (uint64_t)send->comm))
            *place = leftover->count;
        else
            fail_memory(historian->standstill->error);
        offer_to_tests(historian, send);
    }
}

static void follow_polls(struct historian *historian) {
    struct standstill *standstill = historian->standstill;
    for (size_t index = 0; index < standstill->halts.count; index++) {
        struct halt *halt = &standstill->halts.items[index];
        const struct past *past = &historian->pasts[index];
        if (!still_polls(historian, halt, past))
            continue;
        halt->is_in_call = false;
        halt->is_polling = halt->any_will_do = true;
        halt->call = past->polling.last;
        halt->call.start_ns = time_max(past->polling.start_ns, past->completed_ns);
        if (past->polling.has_probes)
            add_probe(historian, halt, &past->polling.probe);
    }
    for (size_t index = 0; index < historian->evidence->requests.count; index++)
        if (historian->evidence->requests.items[index].waiter < 0)
            offer_to_tests(historian, &historian->evidence->requests.items[index]);
    offer_sends_to_tests(historian);
    for (size_t index = 0; index < standstill->halts.count; index++) {
        struct halt *halt = &standstill->halts.items[index];
        const struct polling *polling = &historian->pasts[index].polling;
        if (halt->is_polling)
            halt->is_unfollowed =
                polling->has_epochs || polling->has_unlike_probes ||
                halt->wishes.count != (size_t)polling->has_probes + polling->has_tests;
    }
}

void read_history(struct standstill *standstill, struct evidence *evidence) {
    struct historian historian = {standstill, evidence,
                                  calloc(standstill->halts.count + 1, sizeof(struct past))};
    if (!historian.pasts) {
        fail_memory(standstill->error);
        return;
    }
    read_records(&historian);
    follow_polls(&historian);
    free(historian.pasts);
}
