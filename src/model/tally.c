#include "model/tally.h"

#include "base/varint.h"

#include <stdlib.h>

#define NO_ACCOUNT UINT32_MAX

struct tally tally_new(struct error *error) {
    return (struct tally){.error = error,
                          .from_ns = INT64_MIN,
                          .until_ns = INT64_MAX,
                          .grain_log2 = 63,
                          .traffic = MAP_OF(mpelog_traffic),
                          .accounts = MAP_OF(uint32_t),
                          .sweeps = MAP_OF(struct sweep),
                          .counted_until = MAP_OF(int64_t)};
}

static uint64_t account_key(int32_t rank, uint32_t kind, uint32_t name) {
    return (uint64_t)(uint32_t)rank << 32 | ((uint64_t)name * KIND_COUNT + kind);
}

/* The map holds an index plus one, so that a new entry's 0 means none. */
__attribute__((noinline)) static mpelog_total *look_up_total(struct tally *tally, int32_t rank,
                                                             uint32_t kind, uint32_t name) {
    uint32_t *account = map_insert(&tally->accounts, account_key(rank, kind, name));
    if (account && !*account && ARRAY_RESERVE(tally->untold, tally->totals.count + 1) &&
        ARRAY_PUSH(tally->totals, (mpelog_total){.rank = rank, .kind = kind, .name = name})) {
        *account = (uint32_t)tally->totals.count;
        tally->untold.items[*account - 1] = (struct untold){
            .is_context = tally->context_names && map_find(tally->context_names, name)};
    }
    return account && *account ? &tally->totals.items[*account - 1] : NULL;
}

/* NO_ACCOUNT if memory runs out. */
static inline uint32_t account_of(struct tally *tally, const mpelog_record *record) {
    uint32_t *recent =
        &tally->recent_accounts[(record->name + record->kind * 29 + (uint32_t)record->rank * 13) %
                                TALLY_RECENT];
    if (*recent < tally->totals.count) {
        const mpelog_total *total = &tally->totals.items[*recent];
        if (total->name == record->name && total->kind == record->kind &&
            total->rank == record->rank)
            return *recent;
    }
    mpelog_total *total = look_up_total(tally, record->rank, record->kind, record->name);
    return *recent = total ? (uint32_t)(total - tally->totals.items) : NO_ACCOUNT;
}

static void tell_watcher(const struct tally *tally, uint32_t account, int64_t from_ns,
                         int64_t until_ns, int64_t ns) {
    if (tally->watcher.give && ns != 0)
        tally->watcher.give(tally->watcher.context, tally->totals.items[account].name, from_ns,
                            until_ns, ns);
}

static void tell_untold(struct tally *tally, uint32_t account) {
    struct untold *untold = &tally->untold.items[account];
    tell_watcher(tally, account, untold->at_ns, untold->at_ns + 1, untold->ns);
    untold->ns = 0;
}

__attribute__((noinline)) static void enter_grain(struct tally *tally, uint32_t account,
                                                  int64_t from_ns, int64_t until_ns, int64_t ns) {
    tell_untold(tally, account);
    tell_watcher(tally, account, from_ns, until_ns, ns);
    tally->untold.items[account].at_ns = until_ns - 1;
}

static inline void give_exclusive(void *context, uint32_t account, int64_t from_ns,
                                  int64_t until_ns, int64_t ns) {
    struct tally *tally = context;
    mpelog_total *total = &tally->totals.items[account];
    struct untold *untold = &tally->untold.items[account];
    total->exclusive_ns = wrapping_add(total->exclusive_ns, ns);
    if (UNLIKELY(((from_ns ^ untold->at_ns) | ((until_ns - 1) ^ untold->at_ns)) >>
                 tally->grain_log2))
        enter_grain(tally, account, from_ns, until_ns, ns);
    else
        untold->ns = wrapping_add(untold->ns, ns);
}

__attribute__((noinline)) static bool add_any_state(struct tally *tally,
                                                    const mpelog_record *record, uint32_t account,
                                                    int64_t start, int64_t end) {
    uint64_t timeline = timeline_key(record->rank, record->thread);
    if (!tally->recent_sweep || tally->recent_timeline != timeline) {
        tally->recent_timeline = timeline;
        tally->recent_sweep = map_insert(&tally->sweeps, timeline);
        if (!tally->recent_sweep)
            return fail_memory(tally->error);
    }
    struct sweep *sweep = tally->recent_sweep;
    sweep_advance(sweep, start, (struct creditor){give_exclusive, tally});
    if (sweep_depth(sweep) > LIMIT_DEPTH)
        return fail(tally->error, "rank %d has more than %d states open at once", record->rank,
                    LIMIT_DEPTH);
    int64_t inside =
        record->fields & MPELOG_HAS_INSIDE
            ? inside_between(record->start_ns, record->end_ns, record->inside_ns, start, end)
            : SWEEP_WHOLE;
    int64_t inclusive = sweep_begin(sweep, account, end, inside);
    if (inclusive < 0)
        return fail_memory(tally->error);
    mpelog_total *total = &tally->totals.items[account];
    total->inclusive_ns = wrapping_add(total->inclusive_ns, inclusive);
    return true;
}

__attribute__((noinline)) static bool add_context(struct tally *tally, uint32_t thread,
                                                  uint32_t account, int64_t start, int64_t end) {
    size_t known = tally->counted_until.count;
    int64_t *until = map_insert(&tally->counted_until, (uint64_t)account << 32 | thread);
    if (!until)
        return fail_memory(tally->error);
    if (tally->counted_until.count > known || *until < start)
        *until = start;
    mpelog_total *total = &tally->totals.items[account];
    total->inclusive_ns = wrapping_add(total->inclusive_ns, time_max(end - *until, 0));
    *until = time_max(*until, end);
    return true;
}

static inline bool add_state(struct tally *tally, const mpelog_record *record, uint32_t account) {
    int64_t start = time_max(record->start_ns, tally->from_ns);
    int64_t end = time_min(record->end_ns, tally->until_ns);
    if (end <= start)
        return true;
    if (UNLIKELY(tally->untold.items[account].is_context))
        return add_context(tally, record->thread, account, start, end);
    if (!tally->recent_sweep ||
        tally->recent_timeline != timeline_key(record->rank, record->thread) ||
        record->fields & MPELOG_HAS_INSIDE ||
        !sweep_follow(tally->recent_sweep, account, start, end,
                      (struct creditor){give_exclusive, tally}))
        return add_any_state(tally, record, account, start, end);
    mpelog_total *total = &tally->totals.items[account];
    total->inclusive_ns = wrapping_add(total->inclusive_ns, end - start);
    return true;
}

__attribute__((flatten)) bool tally_add(struct tally *tally, const mpelog_record *record) {
    uint32_t account = account_of(tally, record);
    if (account == NO_ACCOUNT)
        return fail_memory(tally->error);
    mpelog_total *total = &tally->totals.items[account];
    uint64_t bytes = record->fields & MPELOG_HAS_BYTES ? (uint64_t)record->bytes : 0;
    total->records++;
    total->calls += record->calls;
    total->bytes += bytes;
    if (record->kind == MPELOG_STATE)
        return add_state(tally, record, account);
    if (record->kind == MPELOG_MESSAGE && is_between_ranks(record))
        return tally_add_traffic(tally, &(mpelog_traffic){record->rank, record->peer, 1, bytes});
    return true;
}

void tally_finish(struct tally *tally) {
    size_t position = 0;
    for (struct sweep *sweep; (sweep = map_next(&tally->sweeps, &position, NULL));)
        sweep_advance(sweep, INT64_MAX, (struct creditor){give_exclusive, tally});
    for (uint32_t account = 0; account < tally->totals.count; account++)
        tell_untold(tally, account);
}

bool tally_add_total(struct tally *tally, const mpelog_total *row) {
    mpelog_total *total = look_up_total(tally, row->rank, row->kind, row->name);
    if (!total)
        return fail_memory(tally->error);
    total->records += row->records;
    total->calls += row->calls;
    total->bytes += row->bytes;
    total->inclusive_ns = wrapping_add(total->inclusive_ns, row->inclusive_ns);
    total->exclusive_ns = wrapping_add(total->exclusive_ns, row->exclusive_ns);
    return true;
}

bool tally_add_traffic(struct tally *tally, const mpelog_traffic *row) {
    mpelog_traffic *sum = map_insert(&tally->traffic, traffic_key(row->sender, row->receiver));
    if (!sum)
        return fail_memory(tally->error);
    *sum = (mpelog_traffic){row->sender, row->receiver, sum->messages + row->messages,
                            sum->bytes + row->bytes};
    return true;
}

const mpelog_total *tally_find(const struct tally *tally, const mpelog_total *like) {
    uint32_t *account = map_find(&tally->accounts, account_key(like->rank, like->kind, like->name));
    return account && *account ? &tally->totals.items[*account - 1] : NULL;
}

void tally_free(struct tally *tally) {
    size_t position = 0;
    for (struct sweep *sweep; (sweep = map_next(&tally->sweeps, &position, NULL));)
        sweep_free(sweep);
    map_free(&tally->sweeps);
    map_free(&tally->counted_until);
    map_free(&tally->accounts);
    map_free(&tally->traffic);
    free(tally->totals.items);
    free(tally->untold.items);
    tally->untold.items = NULL;
    tally->untold.capacity = 0;
    tally->totals.items = NULL;
    tally->totals.count = tally->totals.capacity = 0;
    tally->recent_sweep = NULL;
}
