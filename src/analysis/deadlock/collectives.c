/* For whom collectives wait: the members that have not entered them, or have entered others. */
#include "analysis/deadlock/parts.h"

#include <stdlib.h>

/* One rank's view of a collective. */
struct attendance {
    struct needs_finder *finder;
    const mpelog_pending *request;
    const struct call_rule *rule;
    const struct halted_comm *comm;
    enum sequence_kind kind;
    uint64_t sequence, place; /* the place is 0 if the call has no record */
    bool has_mismatch, has_unknown_member;
};

static const struct history *history_of(const struct needs_finder *finder, uint64_t sequence,
                                        int32_t rank) {
    static const struct history none;
    const struct history *history =
        map_find(&finder->evidence->histories, history_key(sequence, rank));
    return history ? history : &none;
}

/* A thread of the rank that is in a call of this name; with `comm` >= 0, on that communicator. */
static const struct halt *thread_in_call(const struct standstill *standstill, int32_t rank,
                                         uint32_t name, int64_t comm) {
    const struct halted_rank *halted = &standstill->ranks[rank];
    for (size_t index = halted->first_halt; index < halted->first_halt + halted->halt_count;
         index++) {
        const struct halt *halt = &standstill->halts.items[index];
        if (halt->is_in_call && halt->call.name == name && (comm < 0 || halt->call.comm == comm))
            return halt;
    }
    return NULL;
}

/* Each side of a mismatch finds it. */
static bool is_known_mismatch(const struct standstill *standstill, const struct mismatch *later) {
    for (size_t index = 0; index < standstill->mismatches.count; index++) {
        const struct mismatch *earlier = &standstill->mismatches.items[index];
        if (earlier->comm == later->comm && earlier->name == later->other_name &&
            earlier->root == later->other_root && earlier->other_name == later->name &&
            earlier->other_root == later->root)
            return true;
    }
    return false;
}

/* Whether the member has entered another call, or given another root. */
static bool differs(struct attendance *own, int32_t member, uint32_t name, int32_t root) {
    struct standstill *standstill = own->finder->standstill;
    const mpelog_pending *request = own->request;
    bool has_root = request->peer >= 0 && is_rooted(own->rule);
    struct mismatch mismatch = {request->comm, request->rank, member,
                                request->name, name,          has_root ? request->peer : -1,
                                root};
    if (name == request->name && (root == mismatch.root || root < 0 || mismatch.root < 0))
        return false;
    if (!own->has_mismatch && !is_known_mismatch(standstill, &mismatch) &&
        !ARRAY_PUSH(standstill->mismatches, mismatch))
        fail_memory(standstill->error);
    own->has_mismatch = true;
    return true;
}

static bool differs_at(struct attendance *own, int32_t member, const struct history *history,
                       uint64_t place) {
    return history->count >= place && history->count - place < RECENT_COLLECTIVES &&
           differs(own, member, history->recent[place % RECENT_COLLECTIVES].name,
                   history->recent[place % RECENT_COLLECTIVES].root);
}

static bool is_absent_from_object(struct attendance *own, int32_t member) {
    struct needs_finder *finder = own->finder;
    const struct standstill *standstill = finder->standstill;
    const mpelog_pending *request = own->request;
    if (history_of(finder, own->sequence, member)->count >= own->place ||
        thread_in_call(standstill, member, request->name, request->comm))
        return false;
    uint64_t others = sequence_key(OF_COMM, (uint64_t)request->comm, 0);
    differs_at(own, member, history_of(finder, others, member),
               history_of(finder, others, request->rank)->count + 1);
    const struct halt *halt = halt_of(standstill, member, 0);
    if (halt && halt->is_in_call && halt->call.comm == request->comm &&
        finder->evidence->rules[halt->call.name].order == AMONG_OBJECTS &&
        history_of(finder, own->sequence, member)->count + 1 == own->place)
        differs(own, member, halt->call.name, -1);
    return true;
}

static bool is_absent(struct attendance *own, int32_t member) {
    const struct standstill *standstill = own->finder->standstill;
    const mpelog_pending *request = own->request;
    const struct halted_rank *other = &standstill->ranks[member],
                             *self = &standstill->ranks[request->rank];
    if (!other->has_log)
        return true;
    /* Where a log lacks calls, counts say nothing. But no member can have left a blocking call that
     * needs them all. */
    if (own->place == 0 || ((other->caveats | self->caveats) & MPELOG_HAS_GAPS) ||
        other->selection != self->selection) {
        if (member == request->rank ||
            thread_in_call(standstill, member, request->name, request->comm))
            return false;
        bool is_certain =
            own->rule->reach == ALL_MEMBERS && own->rule->way == MEETS && !own->rule->is_persistent;
        own->has_unknown_member |= !is_certain;
        return is_certain;
    }
    if (own->kind == OF_OBJECTS)
        return is_absent_from_object(own, member);
    const struct history *history = history_of(own->finder, own->sequence, member);
    return history->count < own->place ||
           (own->kind == OF_COMM && differs_at(own, member, history, own->place));
}

static bool is_start(const struct needs_finder *finder, const mpelog_pending *request) {
    const struct halt *halt = halt_of(finder->standstill, request->rank, request->thread);
    return finder->evidence->rules[request->name].is_persistent &&
           !(halt && halt->is_in_call && halt->call.name == request->name &&
             halt->call.start_ns == request->start_ns);
}

/* False if the request is no collective, or its members are not known. */
static bool attend(struct attendance *own, struct needs_finder *finder,
                   const mpelog_pending *request) {
    const struct call_rule *rule = &finder->evidence->rules[request->name];
    const uint64_t *place = map_find(&finder->evidence->places, request_key(request));
    *own =
        (struct attendance){.finder = finder,
                            .request = request,
                            .rule = rule,
                            .comm = map_find(&finder->standstill->comms, (uint64_t)request->comm),
                            .kind = sequence_of(rule, is_start(finder, request)),
                            .place = place ? *place : 0};
    own->sequence = sequence_key(own->kind, (uint64_t)request->comm, request->name);
    if (rule->order == AMONG_OBJECTS && own->comm) {
        own->kind = OF_OBJECTS;
        own->sequence = sequence_key(OF_OBJECTS, own->comm->members_hash, 0);
        own->place = history_of(finder, own->sequence, request->rank)->count + 1;
    }
    bool is_old_log = finder->standstill->ranks[request->rank].selection == MPELOG_CALLS_UNKNOWN;
    return rule->order != NO_COLLECTIVE && own->comm &&
           !(rule->order == FIRST_IN_COMM && is_old_log);
}

static enum reach reach_of(const struct attendance *own) {
    if (own->rule->is_persistent && own->kind != OF_STARTS)
        return MAYBE_NONE;
    if (own->rule->reach == TO_ROOT)
        return own->request->peer == own->request->rank ? ALL_MEMBERS : SOME_MEMBERS;
    return own->rule->reach;
}

static uint32_t need_of_members(struct attendance *own) {
    struct standstill *standstill = own->finder->standstill;
    enum reach reach = reach_of(own);
    bool may_return_early = reach == SOME_MEMBERS || reach == FROM_ROOT || reach == MAYBE_NONE;
    struct need absent = {.kind = may_return_early ? NEEDS_SOME : NEEDS_ALL};
    rising_ranks members = {0};
    bool is_known = list_members(standstill, own->comm, 0, SIZE_MAX, &members), lacks_root = false;
    for (size_t index = 0; is_known && index < members.count; index++) {
        if (is_absent(own, members.items[index])) {
            add_rank(standstill, &absent.ranks, members.items[index]);
            lacks_root |= members.items[index] == own->request->peer;
        }
    }
    free(members.items);
    /* Data that flows from a root cannot come before the root does. */
    if (reach == FROM_ROOT && lacks_root && absent.ranks.count > 0) {
        absent.ranks.items[0] = own->request->peer;
        absent.ranks.count = 1;
        absent.kind = NEEDS_ALL;
    }
    if (is_known && !own->has_unknown_member)
        return keep_need(standstill, absent);
    free(absent.ranks.items);
    return UNKNOWN_NEED;
}

/* The leader of this rank's group in MPI_Intercomm_create, which alone names the other leader. */
static const struct halt *leader_of(const struct attendance *own) {
    const struct standstill *standstill = own->finder->standstill;
    const struct halt *leader = NULL;
    rising_ranks members = {0};
    list_members(standstill, own->comm, 0, SIZE_MAX, &members);
    for (size_t index = 0; index < members.count && !leader; index++) {
        leader = thread_in_call(standstill, members.items[index], own->request->name,
                                own->request->comm);
        leader = leader && (leader->call.fields & MPELOG_HAS_PEER) ? leader : NULL;
    }
    free(members.items);
    return leader && is_rank(standstill, leader->call.peer) ? leader : NULL;
}

static uint32_t need_of_other_group(const struct attendance *own) {
    struct needs_finder *finder = own->finder;
    uint32_t name = own->request->name;
    const struct halt *leader = leader_of(own);
    if (!leader)
        return UNKNOWN_NEED;
    int32_t near = leader->rank, far = leader->call.peer;
    if (history_of(finder, sequence_key(OF_LEADERS, (uint64_t)near, name), far)->count <
        history_of(finder, sequence_key(OF_LEADERS, (uint64_t)far, name), near)->count)
        return need_of_peer(finder, far);
    const struct halt *partner = thread_in_call(finder->standstill, far, name, -1);
    struct attendance others;
    if (!partner || partner->call.peer != near || partner->wishes.count == 0 ||
        !attend(&others, finder, &partner->wishes.items[0].request))
        return UNKNOWN_NEED;
    uint32_t need = need_of_members(&others);
    return need == NO_NEED ? UNKNOWN_NEED : need;
}

uint32_t need_of_operation(struct needs_finder *finder, struct wish *wish) {
    const mpelog_pending *request = &wish->request;
    struct attendance own;
    if (!attend(&own, finder, request)) {
        bool is_own_file_access =
            own.rule->way == LOCAL &&
            mpelog_name_at(finder->standstill->log, request->name)->family == MPELOG_FAMILY_IO;
        return is_own_file_access ? NO_NEED : UNKNOWN_NEED;
    }
    enum reach reach = reach_of(&own);
    /* Starts of several like requests cannot be told apart, and may come in any order. */
    bool has_twins =
        own.kind == OF_STARTS &&
        history_of(finder, sequence_key(OF_INITS, (uint64_t)request->comm, request->name),
                   request->rank)
                ->count != 1;
    if (has_twins || (reach == MAYBE_NONE && !finder->standstill->is_live))
        wish->escapes |= BY_EARLY_RETURN;
    const struct halted_rank *rank = &finder->standstill->ranks[request->rank];
    const uint64_t view[] = {(uint64_t)request->comm, own.place, request->name,
                             (uint32_t)request->peer, reach,     rank->caveats & MPELOG_HAS_GAPS,
                             rank->selection};
    uint64_t key = hash_span(own.sequence, (struct span){(const char *)view, sizeof view});
    uint32_t need;
    if (recall_need(finder, key, &need))
        return need;
    need = need_of_members(&own);
    if (need == NO_NEED && reach == REMOTE_LEADER)
        need = need_of_other_group(&own);
    else if (need == NO_NEED && (reach == ANOTHER_JOB || has_twins))
        need = UNKNOWN_NEED;
    return remember_need(finder, key, need);
}
