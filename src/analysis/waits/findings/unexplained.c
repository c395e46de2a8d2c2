#include "analysis/waits/findings/unexplained.h"

#include "base/hash.h"

/* Work of this much of a wait may be its cause. */
static const double EXPLAINING_PART = 0.8;

static const struct {
    const char *title, *remedy;
} wordings[WAIT_KINDS] = {
    [LATE_SENDER] = {"Receives wait for late senders",
                     "It may also help to send earlier and receive later."},
    [LATE_RECEIVER] = {"Sends wait for late receivers",
                       "It may also help to post the receives earlier."},
    [WRONG_ORDER] = {"Receives wait while other messages are ready",
                     "It may also help to take messages as they come, with MPI_Waitany."},
    [WAIT_AT_COLLECTIVE] = {"Ranks wait for the last one at a collective",
                            "A nonblocking form would let the others work on."},
    [LATE_BROADCAST] = {"Ranks wait for a late root",
                        "A nonblocking form would let the others work on."},
    [EARLY_REDUCE] = {"The root waits for late contributions",
                      "A nonblocking form would let the root work on."},
    [WAIT_AT_FENCE] = {"Ranks wait for the last one at a fence",
                       "It may also help to synchronize only with neighbours."},
    [WAIT_AT_IO] = {"Ranks wait for the last one at collective I/O",
                    "A nonblocking form would let the others work on."},
    [WAIT_AT_FINALIZE] = {"Ranks finish early and stand idle",
                          "The run lasts until its last rank is done."},
    [STALLED_TRANSFER] = {"Transfers stall until a partner is back in MPI",
                          "It may also help if the late ranks call MPI_Test as they work."}};

const char *remedy_of_wait(uint32_t kind) {
    return wordings[kind].remedy;
}

static uint64_t key_of(const struct rank_part *part) {
    return (uint64_t)part->group << 32 | (uint32_t)part->rank;
}

static int largest_first(const void *left, const void *right) {
    const struct wait_part *one = left, *other = right;
    return one->ns != other->ns ? THREE_WAY(other->ns, one->ns)
                                : THREE_WAY(key_of(one->whole), key_of(other->whole));
}

bool unexplained_open(struct unexplained *left, const struct evidence *evidence) {
    const struct trace *trace = evidence->trace;
    *left = (struct unexplained){.call_ns = calloc(trace->name_count + 1, sizeof(int64_t)),
                                 .polling_ns = evidence->calls->polling.ns,
                                 .claimed = MAP_OF(int64_t)};
    if (!left->call_ns || !ARRAY_RESERVE(left->waits, evidence->waits->causers.count + 1))
        return fail_memory(trace->error);
    for (uint32_t name = 0; name < trace->name_count; name++)
        left->call_ns[name] = evidence->calls->by_name[name].ns;
    FOR_EACH_VALUE(const struct rank_part, part, &evidence->waits->causers)
        left->waits.items[left->waits.count++] = (struct wait_part){part, part->ns};
    ARRAY_SORT(left->waits, largest_first);
    return true;
}

void unexplained_free(struct unexplained *left) {
    free(left->waits.items);
    free(left->call_ns);
    map_free(&left->claimed);
}

void unexplained_take_waits(struct unexplained *left, const struct evidence *evidence,
                            const wait_parts *parts) {
    for (size_t at = 0; at < parts->count; at++) {
        const struct wait_part *part = &parts->items[at];
        uint32_t call = evidence->waits->groups.items[part->whole->group].place.call;
        if (call != NO_CALL && evidence->trace->roles[call].is_poll)
            left->polling_ns = time_max(left->polling_ns - part->ns, 0);
        left->waits.items[at].ns -= part->ns;
    }
}

/* A claim is added up under its function, which may be NULL, and under this. */
static const char all_functions[] = "";

static uint64_t claimed_key(const struct stretch *row, enum side side, const char *group) {
    return hash_word((uintptr_t)&row->sides[side], (uintptr_t)group);
}

static int64_t claimed_at(const struct unexplained *left, uint64_t key) {
    const int64_t *ns = map_find(&left->claimed, key);
    return ns ? *ns : 0;
}

int64_t claimed_ns(const struct unexplained *left, const struct stretch *row, enum side side,
                   const char *group) {
    if (!group)
        return claimed_at(left, claimed_key(row, side, all_functions));
    return claimed_at(left, claimed_key(row, side, group)) +
           claimed_at(left, claimed_key(row, side, NULL));
}

bool note_claimed(struct unexplained *left, const struct stretch *row, enum side side,
                  const char *group, int64_t ns) {
    return add_time_at(&left->claimed, claimed_key(row, side, group), ns) &&
           add_time_at(&left->claimed, claimed_key(row, side, all_functions), ns);
}

static const struct map *work_by_region(const struct timelines *timelines, uint64_t rank) {
    return &timelines->mains[rank]->representative->region_work;
}

static double mean_work(const struct timelines *timelines, const keyed_times *ranks,
                        uint64_t region) {
    size_t count = ranks->count < LISTED_RANKS ? ranks->count : LISTED_RANKS;
    double sum_ns = 0;
    for (size_t at = 0; at < count; at++) {
        const int64_t *ns = map_find(work_by_region(timelines, ranks->items[at].key), region);
        sum_ns += ns ? (double)*ns : 0;
    }
    return sum_ns / (double)count;
}

/* A region's extra work is the worst cause's work in it, less the waiters' mean. The region with
 * most is named if that is over half of all extra work and over half of the worst waiter's wait,
 * unless the extra work of the other regions could explain the wait too. */
static uint32_t region_of_extra_work(const struct timelines *timelines,
                                     const struct finding *finding) {
    const struct map *work = work_by_region(timelines, finding->causes.items[0].key);
    double all_ns = 0, most_ns = 0;
    uint64_t region, worst = NO_REGION;
    size_t position = 0;
    for (const int64_t *ns; (ns = map_next(work, &position, &region));) {
        double extra_ns = (double)*ns - mean_work(timelines, &finding->ranks, region);
        all_ns += extra_ns > 0 ? extra_ns : 0;
        if (extra_ns > most_ns) {
            most_ns = extra_ns;
            worst = region;
        }
    }
    double waited_ns = (double)finding->ranks.items[0].ns;
    bool explains = 2 * most_ns > all_ns && 2 * most_ns > waited_ns &&
                    all_ns - most_ns < EXPLAINING_PART * waited_ns;
    return explains ? (uint32_t)worst : NO_REGION;
}

/* The waits that a finding is about, added up. */
struct chosen_waits {
    const struct wait_totals *totals;
    struct map by_group, by_part; /* of int64_t */
};

static int64_t sum_at(const struct map *sums, uint64_t key) {
    const int64_t *ns = map_find(sums, key);
    return ns ? *ns : 0;
}

/* The totals do not say who waited for which cause, except that a rank hardly waits for itself. */
static int64_t chosen_of_waiter(const struct chosen_waits *chosen, const struct rank_part *waiter) {
    const struct rank_part *own = map_find(&chosen->totals->causers, key_of(waiter));
    int64_t ns = sum_at(&chosen->by_group, waiter->group),
            whole_ns = chosen->totals->groups.items[waiter->group].ns;
    if (own && own->ns < whole_ns) {
        ns -= sum_at(&chosen->by_part, key_of(waiter));
        whole_ns -= own->ns;
    }
    return ns > 0 ? time_share(waiter->ns, time_min(ns, whole_ns), whole_ns) : 0;
}

static keyed_times worst_waiters(const struct chosen_waits *chosen, struct error *error) {
    struct map sums = MAP_OF(int64_t);
    FOR_EACH_VALUE(const struct rank_part, part, &chosen->totals->waiters)
        if (!add_time_at(&sums, (uint64_t)part->rank, chosen_of_waiter(chosen, part)))
            fail_memory(error);
    keyed_times ranks = times_from_map(&sums, error);
    keep_worst_ranks(&ranks);
    return ranks;
}

/* Only cases that the worst cause caused count, and first those that it caused most of. */
static void choose_example(struct finding *finding, const struct chosen_waits *chosen) {
    int32_t cause = (int32_t)finding->causes.items[0].key;
    FOR_EACH_VALUE(const struct rank_part, part, &chosen->totals->causers)
        if (part->rank == cause && sum_at(&chosen->by_part, key_of(part)) > 0)
            finding_offer_example(finding, &part->example,
                                  (part->main_cause == cause) +
                                      (sum_at(&chosen->by_group, part->group) > 0));
    FOR_EACH_VALUE(const struct rank_part, part, &chosen->totals->waiters)
        if (part->main_cause == cause && sum_at(&chosen->by_group, part->group) > 0)
            finding_offer_example(finding, &part->example, 2);
}

/* The groups come largest first. */
static uint32_t describe_groups(struct finding *finding, const struct wait_totals *totals,
                                const keyed_times *groups) {
    const struct wait_group *largest = &totals->groups.items[groups->items[0].key];
    finding->kind =
        pattern_word(largest->kind == STALLED_TRANSFER ? largest->pattern : largest->kind);
    finding->title = wordings[largest->kind].title;
    finding->place = largest->place;
    finding->places = (uint32_t)groups->count;
    finding->figures |= OF_WAITS;
    for (size_t at = 0; at < groups->count; at++) {
        const struct wait_group *group = &totals->groups.items[groups->items[at].key];
        for (int kind = 0; kind < PRESUMPTIONS; kind++)
            add_time(&finding->presumed.ns[kind],
                     time_share(group->presumed.ns[kind], time_min(groups->items[at].ns, group->ns),
                                group->ns));
    }
    return largest->kind;
}

/* The finding names one kind of wait, so its ranks and its window are of that kind. */
static void keep_groups_of_kind(struct chosen_waits *chosen, const keyed_times *groups) {
    const struct wait_group *all = chosen->totals->groups.items;
    for (const struct keyed_time *one = groups->items; one < groups->items + groups->count; one++)
        if (all[one->key].pattern == all[groups->items[0].key].pattern &&
            !add_time_at(&chosen->by_group, one->key, one->ns))
            fail_memory(chosen->totals->trace->error);
}

uint32_t finding_describe_waits(struct finding *finding, const struct evidence *evidence,
                                const wait_parts *parts) {
    struct error *error = evidence->trace->error;
    struct chosen_waits chosen = {evidence->waits, MAP_OF(int64_t), MAP_OF(int64_t)};
    struct map by_group = MAP_OF(int64_t), by_cause = MAP_OF(int64_t);
    for (const struct wait_part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->ns > 0 && !(add_time_at(&by_group, part->whole->group, part->ns) &&
                              add_time_at(&chosen.by_part, key_of(part->whole), part->ns) &&
                              add_time_at(&by_cause, (uint64_t)part->whole->rank, part->ns)))
            fail_memory(error);
    keyed_times groups = times_from_map(&by_group, error);
    times_sort(&groups);
    keep_groups_of_kind(&chosen, &groups);
    uint32_t kind = groups.count ? describe_groups(finding, evidence->waits, &groups) : LATE_SENDER;
    finding->ranks = worst_waiters(&chosen, error);
    finding->causes = times_from_map(&by_cause, error);
    keep_worst_ranks(&finding->causes);
    if (finding->ranks.count > 0 && finding->causes.count > 0) {
        finding->cause_region = region_of_extra_work(evidence->timelines, finding);
        choose_example(finding, &chosen);
    }
    free(groups.items);
    map_free(&chosen.by_group);
    map_free(&chosen.by_part);
    return kind;
}
