/* Works out which ranks hold up each request. Where in doubt it says none, since a slow job that is
 * called deadlocked misleads more than a deadlock that is only described. */
#include "analysis/standstill_parts.h"
#include "base/hash.h"
#include "model/record.h"

#include <stdlib.h>

/* A send that no receive has met may still be buffered. In a running job its age tells. In a dead
 * one only its size can: MPIs buffer about this much at least. */
enum { BUFFERED_BYTES = 4000, MOST_NEAR_MISSES = 1000 };

struct needs_finder {
    struct standstill *standstill;
    struct evidence *evidence;
    ARRAY_OF(struct leftover *) leftovers; /* by receiver */
    struct map served;                     /* pending receives that a send has reached */
    struct map shared_needs;
};

static int compare_ranks(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

static int compare_postings(const void *left, const void *right) {
    return THREE_WAY(((const mpelog_pending *)left)->start_ns,
                     ((const mpelog_pending *)right)->start_ns);
}

static int compare_leftovers(const void *first, const void *second) {
    const struct envelope *left = &(*(struct leftover *const *)first)->envelope;
    const struct envelope *right = &(*(struct leftover *const *)second)->envelope;
    if (left->receiver != right->receiver)
        return THREE_WAY(left->receiver, right->receiver);
    return THREE_WAY(timeline_key(left->sender, (uint32_t)left->tag),
                     timeline_key(right->sender, (uint32_t)right->tag));
}

static size_t first_leftover_for(const struct needs_finder *finder, int32_t receiver) {
    size_t low = 0, high = finder->leftovers.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (finder->leftovers.items[middle]->envelope.receiver < receiver)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct envelope envelope_of(const mpelog_pending *request) {
    if (request->kind == MPELOG_PENDING_SEND)
        return (struct envelope){request->rank, request->peer, request->tag, request->comm};
    return (struct envelope){request->peer, request->rank, request->tag, request->comm};
}

static int differences(struct envelope receive, struct envelope send) {
    return (receive.sender != MPELOG_ANY && receive.sender != send.sender) +
           (receive.receiver != send.receiver) +
           (receive.tag != MPELOG_ANY && receive.tag != send.tag) + (receive.comm != send.comm);
}

/* The first untaken send to that receiver that differs from the receive in so many respects. */
static struct leftover *find_leftover(const struct needs_finder *finder, struct envelope receive,
                                      int difference) {
    if (difference == 0 && receive.sender != MPELOG_ANY && receive.tag != MPELOG_ANY) {
        struct leftover *exact = map_find(&finder->evidence->leftovers, channel_key(receive));
        return exact && exact->count > 0 ? exact : NULL;
    }
    struct leftover *best = NULL;
    for (size_t index = first_leftover_for(finder, receive.receiver);
         index < finder->leftovers.count; index++) {
        struct leftover *leftover = finder->leftovers.items[index];
        if (leftover->envelope.receiver != receive.receiver)
            break;
        if (leftover->count > 0 && differences(receive, leftover->envelope) == difference &&
            (!best || leftover->envelope.sender == receive.sender))
            best = leftover;
    }
    return best;
}

static uint64_t posting_key(const mpelog_pending *receive) {
    return hash_word(hash_word(channel_key(envelope_of(receive)), receive->thread),
                     (uint64_t)receive->start_ns);
}

/* Each pending receive takes the oldest send that fits it, as MPI will. */
static void serve_receives(struct needs_finder *finder) {
    struct evidence *evidence = finder->evidence;
    size_t position = 0;
    for (struct leftover *leftover; (leftover = map_next(&evidence->leftovers, &position, NULL));)
        if (!ARRAY_PUSH(finder->leftovers, leftover))
            fail_memory(finder->standstill->error);
    if (finder->leftovers.count == 0 || evidence->receives.count == 0)
        return;
    qsort(finder->leftovers.items, finder->leftovers.count, sizeof(struct leftover *),
          compare_leftovers);
    qsort(evidence->receives.items, evidence->receives.count, sizeof(mpelog_pending),
          compare_postings);
    for (size_t index = 0; index < evidence->receives.count; index++) {
        const mpelog_pending *receive = &evidence->receives.items[index];
        struct leftover *send = find_leftover(finder, envelope_of(receive), 0);
        if (send && !map_insert(&finder->served, posting_key(receive)))
            fail_memory(finder->standstill->error);
        if (send)
            send->count--;
    }
}

static uint32_t keep_need(struct standstill *standstill, struct need need) {
    if (need.ranks.count == 0)
        return NO_NEED;
    qsort(need.ranks.items, need.ranks.count, sizeof(int32_t), compare_ranks);
    if (ARRAY_PUSH(standstill->needs, need))
        return (uint32_t)standstill->needs.count - 1;
    free(need.ranks.items);
    fail_memory(standstill->error);
    return NO_NEED;
}

static void add_rank(struct standstill *standstill, struct need *need, int32_t rank) {
    if (!ARRAY_PUSH(need->ranks, rank))
        fail_memory(standstill->error);
}

static uint32_t need_of_peer(struct standstill *standstill, int32_t peer) {
    struct need need = {0};
    if (peer >= 0 && peer < standstill->rank_count)
        add_rank(standstill, &need, peer);
    return keep_need(standstill, need);
}

/* False if the communicator is unknown, or reaches into another job. */
static bool list_members(struct standstill *standstill, int64_t id, struct need *members) {
    const struct halted_comm *comm = map_find(&standstill->comms, (uint64_t)id);
    for (size_t index = 0; comm && index < comm->ranges.count; index++) {
        const mpelog_range *range = &comm->ranges.items[index];
        for (int64_t place = 0; place < range->count; place++) {
            int64_t rank = range->first + place * range->stride;
            if (rank < 0 || rank >= standstill->rank_count ||
                members->ranks.count >= (size_t)standstill->rank_count)
                return false;
            add_rank(standstill, members, (int32_t)rank);
        }
    }
    return members->ranks.count > 0;
}

static uint32_t *shared_need(struct needs_finder *finder, uint64_t key, bool *is_new) {
    *is_new = !map_find(&finder->shared_needs, key);
    uint32_t *need = map_insert(&finder->shared_needs, key);
    if (!need)
        fail_memory(finder->standstill->error);
    return need;
}

static uint32_t need_of_any_source(struct needs_finder *finder, int64_t comm) {
    bool is_new;
    uint32_t *shared = shared_need(finder, (uint64_t)comm, &is_new);
    if (shared && is_new) {
        struct need need = {.any_will_do = true};
        if (!list_members(finder->standstill, comm, &need))
            need.ranks.count = 0;
        *shared = keep_need(finder->standstill, need);
        if (need.ranks.count == 0)
            free(need.ranks.items);
    }
    return shared ? *shared : NO_NEED;
}

static void look_for_near_miss(struct needs_finder *finder, struct envelope receive) {
    struct standstill *standstill = finder->standstill;
    if (standstill->near_misses.count >= MOST_NEAR_MISSES)
        return;
    const struct leftover *send = find_leftover(finder, receive, 1);
    if (send && !ARRAY_PUSH(standstill->near_misses, (struct near_miss){receive, send->envelope}))
        fail_memory(standstill->error);
}

static uint32_t need_of_receive(struct needs_finder *finder, const mpelog_pending *receive) {
    if (receive->peer < MPELOG_ANY || map_find(&finder->served, posting_key(receive)))
        return NO_NEED;
    look_for_near_miss(finder, envelope_of(receive));
    return receive->peer == MPELOG_ANY ? need_of_any_source(finder, receive->comm)
                                       : need_of_peer(finder->standstill, receive->peer);
}

static uint32_t need_of_send(struct needs_finder *finder, const mpelog_pending *send) {
    struct standstill *standstill = finder->standstill;
    const struct leftover *leftover =
        map_find(&finder->evidence->leftovers, channel_key(envelope_of(send)));
    if (!leftover || leftover->count == 0 ||
        (leftover->count < leftover->starts.count &&
         send->start_ns < leftover->starts.items[leftover->starts.count - leftover->count]) ||
        send->start_ns < leftover->starts.items[0])
        return NO_NEED;
    const char *name = name_of(standstill, send->name);
    bool is_blocked = standstill->is_live || send->bytes >= BUFFERED_BYTES;
    if (strcasestr(name, "bsend") || !(is_blocked || strcasestr(name, "ssend")))
        return NO_NEED;
    return need_of_peer(standstill, send->peer);
}

/* Whether the collective can return before all its members have entered it. */
static bool may_return_early(const char *name) {
    static const char *const parts[] = {"bcast",    "_scatter", "_iscatter", "_gather",
                                        "_igather", "scan",     "neighbor",  "file_"};
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        if (strcasestr(name, parts[index]))
            return true;
    return strcasestr(name, "_reduce") || strcasestr(name, "_ireduce");
}

static bool is_in_same_call(const struct standstill *standstill, int32_t rank,
                            const mpelog_pending *request) {
    const struct halted_rank *halted = &standstill->ranks[rank];
    for (size_t index = halted->first_halt; index < halted->first_halt + halted->halt_count;
         index++) {
        const struct halt *halt = &standstill->halts.items[index];
        if (halt->is_in_call && halt->call.name == request->name &&
            halt->call.comm == request->comm)
            return true;
    }
    return false;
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

static bool is_absent(struct needs_finder *finder, const struct wish *wish, int32_t member,
                      bool *has_mismatch) {
    struct standstill *standstill = finder->standstill;
    const mpelog_pending *request = &wish->request;
    if (!standstill->ranks[member].has_log)
        return true;
    /* Where a log has gaps, counts say nothing. */
    if ((standstill->ranks[member].caveats | standstill->ranks[request->rank].caveats) &
        MPELOG_HAS_GAPS)
        return !may_return_early(name_of(standstill, request->name)) &&
               !is_in_same_call(standstill, member, request);
    const struct history *history =
        map_find(&finder->evidence->histories, history_key(request->comm, member));
    const struct history *own =
        map_find(&finder->evidence->histories, history_key(request->comm, request->rank));
    if (!history || history->count < wish->ordinal)
        return true;
    if (history->count - wish->ordinal >= RECENT_COLLECTIVES ||
        own->count - wish->ordinal >= RECENT_COLLECTIVES)
        return false;
    size_t place = wish->ordinal % RECENT_COLLECTIVES;
    struct mismatch mismatch = {request->comm,
                                request->rank,
                                member,
                                request->name,
                                history->recent[place].name,
                                own->recent[place].root,
                                history->recent[place].root};
    if (mismatch.name == mismatch.other_name &&
        (mismatch.root == mismatch.other_root || mismatch.root < 0 || mismatch.other_root < 0))
        return false;
    if (!*has_mismatch && !is_known_mismatch(standstill, &mismatch) &&
        !ARRAY_PUSH(standstill->mismatches, mismatch))
        fail_memory(standstill->error);
    *has_mismatch = true;
    return true;
}

static uint32_t need_of_collective(struct needs_finder *finder, const struct wish *wish) {
    struct standstill *standstill = finder->standstill;
    const mpelog_pending *request = &wish->request;
    bool is_new, has_mismatch = false;
    uint64_t key = hash_word(hash_word(history_key(request->comm, request->peer), wish->ordinal),
                             request->name);
    uint32_t *shared = shared_need(finder, key, &is_new);
    if (!shared || !is_new)
        return shared ? *shared : NO_NEED;
    const char *name = name_of(standstill, request->name);
    struct need members = {0}, absent = {.any_will_do = may_return_early(name)};
    bool is_known = list_members(standstill, request->comm, &members);
    for (size_t index = 0; is_known && index < members.ranks.count; index++)
        if (is_absent(finder, wish, members.ranks.items[index], &has_mismatch))
            add_rank(standstill, &absent, members.ranks.items[index]);
    free(members.ranks.items);
    /* Data that flows from a root cannot come before the root does. */
    bool flows_from_root =
        strcasestr(name, "bcast") || (strcasestr(name, "scatter") && !strcasestr(name, "reduce"));
    for (size_t index = 0; flows_from_root && index < absent.ranks.count; index++) {
        if (absent.ranks.items[index] == request->peer) {
            absent.ranks.items[0] = request->peer;
            absent.ranks.count = 1;
        }
    }
    *shared = keep_need(standstill, absent);
    return *shared;
}

void find_needs(struct standstill *standstill, struct evidence *evidence) {
    struct needs_finder finder = {.standstill = standstill,
                                  .evidence = evidence,
                                  .served = MAP_OF(bool),
                                  .shared_needs = MAP_OF(uint32_t)};
    serve_receives(&finder);
    for (struct halt *halt = standstill->halts.items;
         halt < standstill->halts.items + standstill->halts.count; halt++) {
        for (struct wish *wish = halt->wishes.items; wish < halt->wishes.items + halt->wishes.count;
             wish++) {
            if (wish->request.kind == MPELOG_PENDING_RECEIVE)
                wish->need = need_of_receive(&finder, &wish->request);
            else if (wish->request.kind == MPELOG_PENDING_SEND)
                wish->need = need_of_send(&finder, &wish->request);
            else if (wish->request.kind == MPELOG_PENDING_OPERATION && wish->ordinal > 0 &&
                     wish->request.comm >= 0)
                wish->need = need_of_collective(&finder, wish);
        }
    }
    free(finder.leftovers.items);
    map_free(&finder.served);
    map_free(&finder.shared_needs);
}

/* A receive from any source is not taken to wait for its own rank, unless there is no other. */
rising_ranks ranks_awaited_by(const struct standstill *standstill, const struct halt *halt) {
    rising_ranks awaited = {0};
    uint32_t last_need = NO_NEED;
    for (const struct wish *wish = halt->wishes.items;
         wish < halt->wishes.items + halt->wishes.count; wish++) {
        const struct need *need = wish->need == NO_NEED || wish->need == last_need
                                      ? NULL
                                      : &standstill->needs.items[wish->need];
        for (size_t index = 0; need && index < need->ranks.count; index++)
            if ((need->ranks.items[index] != halt->rank || need->ranks.count == 1) &&
                !ARRAY_PUSH(awaited, need->ranks.items[index]))
                fail_memory(standstill->error);
        last_need = wish->need;
    }
    if (awaited.count == 0)
        return awaited;
    qsort(awaited.items, awaited.count, sizeof(int32_t), compare_ranks);
    size_t kept = 1;
    for (size_t index = 1; index < awaited.count; index++)
        if (awaited.items[index] != awaited.items[kept - 1])
            awaited.items[kept++] = awaited.items[index];
    awaited.count = kept;
    return awaited;
}
