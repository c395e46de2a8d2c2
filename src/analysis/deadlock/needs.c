/* Works out which ranks hold up each request. Where in doubt it says so, since a slow job that is
 * called deadlocked misleads as much as a deadlock that is given the all-clear. */
#include "analysis/deadlock/parts.h"

#include <stdlib.h>

static int compare_ranks(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

void add_rank(const struct standstill *standstill, rising_ranks *ranks, int32_t rank) {
    if (!ARRAY_PUSH(*ranks, rank))
        fail_memory(standstill->error);
}

bool recall_need(const struct needs_finder *finder, uint64_t key, uint32_t *need) {
    const uint32_t *known = map_find(&finder->needs_by_key, key);
    *need = known ? *known : NO_NEED;
    return known;
}

uint32_t remember_need(struct needs_finder *finder, uint64_t key, uint32_t need) {
    uint32_t *known = map_insert(&finder->needs_by_key, key);
    if (known)
        *known = need;
    else
        fail_memory(finder->standstill->error);
    return need;
}

uint32_t keep_need(struct standstill *standstill, struct need need) {
    if (need.ranks.count > 0) {
        qsort(need.ranks.items, need.ranks.count, sizeof(int32_t), compare_ranks);
        if (ARRAY_PUSH(standstill->needs, need))
            return (uint32_t)standstill->needs.count - 1;
        fail_memory(standstill->error);
    }
    free(need.ranks.items);
    return NO_NEED;
}

uint32_t need_of_peer(struct needs_finder *finder, int32_t peer) {
    if (!is_rank(finder->standstill, peer))
        return UNKNOWN_NEED;
    uint64_t key = hash_word(hash_word(0, KEY_OF_PEER), (uint32_t)peer);
    uint32_t known;
    if (recall_need(finder, key, &known))
        return known;
    struct need need = {0};
    add_rank(finder->standstill, &need.ranks, peer);
    return remember_need(finder, key, keep_need(finder->standstill, need));
}

bool list_members(const struct standstill *standstill, const struct halted_comm *comm,
                  size_t first_range, size_t end_range, rising_ranks *members) {
    for (size_t index = first_range; index < end_range && index < comm->ranges.count; index++) {
        const mpelog_range *range = &comm->ranges.items[index];
        for (int64_t place = 0; place < range->count; place++) {
            int64_t rank = range->first + place * range->stride;
            if (rank < 0 || rank >= standstill->rank_count ||
                members->count >= (size_t)standstill->rank_count)
                return false;
            add_rank(standstill, members, (int32_t)rank);
        }
    }
    return members->count > 0;
}

static int compare_wishes(const void *first, const void *second) {
    const mpelog_pending *left = &((const struct wish *)first)->request;
    const mpelog_pending *right = &((const struct wish *)second)->request;
    if (left->start_ns != right->start_ns)
        return THREE_WAY(left->start_ns, right->start_ns);
    return left->kind != right->kind ? THREE_WAY(left->kind, right->kind)
                                     : THREE_WAY(timeline_key(left->peer, (uint32_t)left->tag),
                                                 timeline_key(right->peer, (uint32_t)right->tag));
}

/* Beside other requests that hold up a wait, such a collective may be over for this rank. */
static void allow_for_early_returns(const struct standstill *standstill, struct halt *halt) {
    size_t causes = halt->is_unfollowed;
    for (size_t index = 0; index < halt->wishes.count; index++)
        causes += halt->wishes.items[index].need != NO_NEED;
    for (size_t index = 0; causes > 1 && !halt->any_will_do && index < halt->wishes.count;
         index++) {
        struct wish *wish = &halt->wishes.items[index];
        if (wish->need != NO_NEED && standstill->needs.items[wish->need].kind == NEEDS_SOME)
            wish->escapes |= BY_EARLY_RETURN;
    }
}

static void find_needs_of(struct needs_finder *finder, struct halt *halt) {
    struct standstill *standstill = finder->standstill;
    if (halt->wishes.count > 1)
        qsort(halt->wishes.items, halt->wishes.count, sizeof(struct wish), compare_wishes);
    for (size_t index = 0; index < halt->wishes.count; index++) {
        struct wish *wish = &halt->wishes.items[index];
        uint32_t need =
            wish->request.kind == MPELOG_PENDING_RECEIVE ? need_of_receive(finder, &wish->request)
            : wish->request.kind == MPELOG_PENDING_SEND  ? need_of_send(finder, &wish->request)
                                                         : need_of_operation(finder, wish);
        halt->is_unfollowed |= need == UNKNOWN_NEED;
        wish->need = need == UNKNOWN_NEED ? NO_NEED : need;
        wish->escapes |= halt->is_polling ? BY_GIVING_UP : 0;
    }
    if (!halt->is_polling)
        allow_for_buffering(standstill, halt);
    allow_for_early_returns(standstill, halt);
    if (!halt->is_in_call && !halt->is_polling)
        halt->is_unfollowed = standstill->ranks[halt->rank].may_hide_calls;
    standstill->wants_later_look |= halt->is_unfollowed && is_young_wait(standstill, halt);
}

void find_needs(struct standstill *standstill, struct evidence *evidence) {
    struct needs_finder finder = {.standstill = standstill,
                                  .evidence = evidence,
                                  .needs_by_key = MAP_OF(uint32_t),
                                  .served = MAP_OF(uint64_t),
                                  .fitting_sends = MAP_OF(leftover_list)};
    serve_receives(&finder);
    for (size_t index = 0; index < standstill->halts.count && !standstill->error->failed; index++)
        find_needs_of(&finder, &standstill->halts.items[index]);
    size_t position = 0;
    for (leftover_list *list; (list = map_next(&finder.fitting_sends, &position, NULL));)
        free(list->items);
    map_free(&finder.fitting_sends);
    map_free(&finder.served);
    map_free(&finder.needs_by_key);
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
