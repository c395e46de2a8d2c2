/* For whom sends and receives wait, and which nearly fit each other. */
#include "analysis/deadlock/parts.h"

#include <stdlib.h>

/* MPI may buffer a standard send that no receive has met. Each does below the first size, and none
 * by default from the second on. */
enum { BUFFERED_BYTES = 4000, UNBUFFERED_BYTES = 1 << 20, MOST_NEAR_MISSES = 1000 };

enum { ANY_TAG = 1 << 0, ANY_COMM = 1 << 1, ANY_SENDER = 1 << 2, WILDCARD_SETS = 1 << 3 };

static struct envelope widened(struct envelope envelope, unsigned wildcards) {
    envelope.tag = wildcards & ANY_TAG ? MPELOG_ANY : envelope.tag;
    envelope.comm = wildcards & ANY_COMM ? INT64_MIN : envelope.comm;
    envelope.sender = wildcards & ANY_SENDER ? MPELOG_ANY : envelope.sender;
    return envelope;
}

static int compare_postings(const void *left, const void *right) {
    return THREE_WAY(((const mpelog_pending *)left)->start_ns,
                     ((const mpelog_pending *)right)->start_ns);
}

/* Falling, as lists are used from their ends. */
static int compare_leftovers(const void *first, const void *second) {
    const struct envelope *left = &(*(struct leftover *const *)first)->envelope;
    const struct envelope *right = &(*(struct leftover *const *)second)->envelope;
    return THREE_WAY(timeline_key(right->sender, (uint32_t)right->tag),
                     timeline_key(left->sender, (uint32_t)left->tag));
}

static void index_leftovers(struct needs_finder *finder) {
    size_t position = 0;
    for (struct leftover *leftover;
         (leftover = map_next(&finder->evidence->leftovers, &position, NULL));) {
        for (unsigned wildcards = 0; wildcards < WILDCARD_SETS; wildcards++) {
            leftover_list *list = map_insert(&finder->fitting_sends,
                                             channel_key(widened(leftover->envelope, wildcards)));
            if (!list || !ARRAY_PUSH(*list, leftover))
                fail_memory(finder->standstill->error);
        }
    }
    position = 0;
    for (leftover_list *list; (list = map_next(&finder->fitting_sends, &position, NULL));)
        if (list->count > 1)
            qsort(list->items, list->count, sizeof(struct leftover *), compare_leftovers);
}

/* A channel with a send that fits the envelope, and that no pending receive has taken. */
static struct leftover *find_leftover(const struct needs_finder *finder, struct envelope envelope) {
    leftover_list *list = map_find(&finder->fitting_sends, channel_key(envelope));
    for (; list && list->count > 0; list->count--)
        if (list->items[list->count - 1]->served < list->items[list->count - 1]->count)
            return list->items[list->count - 1];
    return NULL;
}

/* Each pending receive takes a send that fits it, as MPI will. */
void serve_receives(struct needs_finder *finder) {
    struct evidence *evidence = finder->evidence;
    if (evidence->requests.count == 0)
        return;
    index_leftovers(finder);
    qsort(evidence->requests.items, evidence->requests.count, sizeof(mpelog_pending),
          compare_postings);
    for (size_t index = 0; index < evidence->requests.count; index++) {
        const mpelog_pending *receive = &evidence->requests.items[index];
        struct leftover *send = receive->kind == MPELOG_PENDING_RECEIVE
                                    ? find_leftover(finder, envelope_of(receive))
                                    : NULL;
        if (!send)
            continue;
        send->served++;
        uint64_t *served = map_insert(&finder->served, request_key(receive));
        if (served)
            ++*served;
        else
            fail_memory(finder->standstill->error);
    }
}

static bool is_in_first_group(const struct halted_comm *comm, int32_t rank) {
    for (size_t index = 0; index < comm->first_group_ranges && index < comm->ranges.count;
         index++) {
        const mpelog_range *range = &comm->ranges.items[index];
        int64_t distance = (int64_t)rank - range->first, stride = range->stride ? range->stride : 1;
        if (distance % stride == 0 && distance / stride >= 0 && distance / stride < range->count)
            return true;
    }
    return false;
}

/* On an intercommunicator only the other group can send. */
static uint32_t need_of_any_source(struct needs_finder *finder, const mpelog_pending *receive) {
    const struct halted_comm *comm = map_find(&finder->standstill->comms, (uint64_t)receive->comm);
    if (!comm)
        return UNKNOWN_NEED;
    size_t first = 0, end = comm->first_group_ranges ? comm->first_group_ranges : SIZE_MAX;
    if (end < comm->ranges.count && is_in_first_group(comm, receive->rank)) {
        first = end;
        end = SIZE_MAX;
    }
    uint64_t key =
        hash_word(hash_word(hash_word(0, KEY_OF_ANY_SOURCE), (uint64_t)receive->comm), first);
    uint32_t known;
    if (recall_need(finder, key, &known))
        return known;
    struct need need = {.kind = NEEDS_ANY};
    if (list_members(finder->standstill, comm, first, end, &need.ranks))
        return remember_need(finder, key, keep_need(finder->standstill, need));
    free(need.ranks.items);
    return remember_need(finder, key, UNKNOWN_NEED);
}

static void look_for_near_miss(struct needs_finder *finder, struct envelope receive) {
    struct standstill *standstill = finder->standstill;
    const struct leftover *send = NULL;
    for (unsigned wildcard = ANY_TAG; !send && wildcard <= ANY_SENDER; wildcard <<= 1)
        send = find_leftover(finder, widened(receive, wildcard));
    if (send && standstill->near_misses.count < MOST_NEAR_MISSES &&
        !ARRAY_PUSH(standstill->near_misses, (struct near_miss){receive, send->envelope}))
        fail_memory(standstill->error);
}

/* The log has the start of such a transfer, but not which of its partitions are ready. */
static bool is_partitioned(const struct standstill *standstill, const mpelog_pending *request) {
    const char *name = name_of(standstill, request->name);
    return strstr(name, "_Psend") || strstr(name, "_Precv");
}

uint32_t need_of_receive(struct needs_finder *finder, const mpelog_pending *receive) {
    if (receive->peer == MPELOG_PROC_NULL)
        return NO_NEED;
    uint64_t *served = map_find(&finder->served, request_key(receive));
    if (served && *served > 0) {
        --*served;
        return is_partitioned(finder->standstill, receive) ? UNKNOWN_NEED : NO_NEED;
    }
    look_for_near_miss(finder, envelope_of(receive));
    return receive->peer == MPELOG_ANY ? need_of_any_source(finder, receive)
                                       : need_of_peer(finder, receive->peer);
}

uint32_t need_of_send(struct needs_finder *finder, const mpelog_pending *send) {
    const struct standstill *standstill = finder->standstill;
    const struct leftover *leftover =
        map_find(&finder->evidence->leftovers, channel_key(envelope_of(send)));
    const uint64_t *place = map_find(&finder->evidence->places, request_key(send));
    if (send->peer == MPELOG_PROC_NULL || strcasestr(name_of(standstill, send->name), "bsend"))
        return NO_NEED;
    if (leftover && place && *place > leftover->served)
        return need_of_peer(finder, send->peer);
    /* A send that is not logged has no record until it is received. */
    bool may_be_hidden =
        !(place && *place) && (standstill->ranks[send->rank].caveats & MPELOG_HAS_GAPS);
    return may_be_hidden || is_partitioned(standstill, send) ? UNKNOWN_NEED : NO_NEED;
}

static bool may_be_buffered(const struct standstill *standstill, const struct wish *wish) {
    return wish->need != NO_NEED && wish->request.kind == MPELOG_PENDING_SEND &&
           wish->request.bytes < UNBUFFERED_BYTES && !is_partitioned(standstill, &wish->request) &&
           !strcasestr(name_of(standstill, wish->request.name), "ssend");
}

/* A send is what holds up a call only if nothing else can. Even then, a dead job may have been
 * about to finish a short one; in a running job the age of the call rules that out. */
void allow_for_buffering(const struct standstill *standstill, struct halt *halt) {
    bool has_other_cause = halt->is_unfollowed;
    int64_t most_bytes = 0;
    for (size_t index = 0; index < halt->wishes.count; index++) {
        const struct wish *wish = &halt->wishes.items[index];
        if (may_be_buffered(standstill, wish))
            most_bytes = time_max(most_bytes, wish->request.bytes);
        else
            has_other_cause |= wish->need != NO_NEED;
    }
    for (size_t index = 0; index < halt->wishes.count; index++) {
        struct wish *wish = &halt->wishes.items[index];
        if (!may_be_buffered(standstill, wish))
            continue;
        bool is_cause =
            halt->any_will_do || (!has_other_cause && wish->request.bytes == most_bytes);
        bool is_long = wish->request.bytes >= BUFFERED_BYTES;
        if (!is_cause && !is_long)
            wish->need = NO_NEED;
        else if (!is_cause || !(is_long || standstill->is_live))
            wish->escapes |= BY_BUFFERING;
    }
}
