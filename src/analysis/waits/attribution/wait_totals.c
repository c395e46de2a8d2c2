#include "analysis/waits/attribution/wait_totals.h"

#include "base/hash.h"

#include <stdlib.h>

enum { LEAST_PAIRS = 1 << 15, PAIRS_A_RANK = 16, RANK_BITS = 25 };

bool wait_totals_open(struct wait_totals *totals, const struct timelines *timelines) {
    *totals = (struct wait_totals){.trace = timelines->trace,
                                   .group_numbers = MAP_OF(uint32_t),
                                   .waiters = MAP_OF(struct rank_part),
                                   .causers = MAP_OF(struct rank_part),
                                   .pairs = MAP_OF(struct wait_row),
                                   .most_pairs = LEAST_PAIRS + PAIRS_A_RANK * timelines->main_count,
                                   .caused_ns = calloc(timelines->main_count + 1, sizeof(int64_t))};
    return totals->caused_ns || fail_memory(totals->trace->error);
}

void wait_totals_free(struct wait_totals *totals) {
    free(totals->groups.items);
    map_free(&totals->group_numbers);
    map_free(&totals->waiters);
    map_free(&totals->causers);
    map_free(&totals->pairs);
    free(totals->caused_ns);
}

static inline void add_to_pair(struct wait_totals *totals, struct wait_row part) {
    uint64_t key = ((uint64_t)part.pattern << RANK_BITS | (uint64_t)part.rank) << RANK_BITS |
                   (uint64_t)part.caused_by;
    struct wait_row *sum = allocated(map_insert(&totals->pairs, key), totals->trace->error);
    if (!sum)
        return;
    add_time(&part.ns, sum->ns);
    part.count += sum->count;
    *sum = part;
}

static int64_t median_of_pairs(const struct wait_totals *totals) {
    keyed_times times = {0};
    FOR_EACH_VALUE(const struct wait_row, pair, &totals->pairs)
        if (pair->caused_by != POOLED_RANKS)
            times_add(&times, 0, pair->ns, totals->trace->error);
    times_sort(&times);
    int64_t ns = times.count ? times.items[(times.count - 1) / 2].ns : INT64_MAX;
    free(times.items);
    return ns;
}

/* In a long run any rank may wait for any other. So the smaller sums of a full table give up whom
 * they waited for. */
static void pool_smaller_half(struct wait_totals *totals) {
    int64_t most_ns = median_of_pairs(totals);
    struct map full = totals->pairs;
    totals->pairs = MAP_OF(struct wait_row);
    FOR_EACH_VALUE(struct wait_row, pair, &full) {
        if (pair->ns <= most_ns)
            pair->caused_by = POOLED_RANKS;
        add_to_pair(totals, *pair);
    }
    map_free(&full);
    totals->has_pooled_pairs = true;
}

static void add_pair(struct wait_totals *totals, enum pattern pattern, const struct wait *wait) {
    if (UNLIKELY(totals->pairs.count >= totals->most_pairs))
        pool_smaller_half(totals);
    add_to_pair(totals, (struct wait_row){pattern, wait->timeline->rank,
                                          wait->partner->timeline->rank, wait->ns, 1});
}

/* NULL if memory runs out. */
static struct wait_group *group_of(struct wait_totals *totals, const struct wait *wait) {
    uint32_t kind = wait->avoidable_ns > wait->ns / 2 ? WRONG_ORDER
                    : wait->is_stalled                ? STALLED_TRANSFER
                                                      : wait->pattern;
    struct wait_group group = {kind, wait->pattern, .place = timeline_place(wait->timeline)};
    uint64_t key =
        hash_word(hash_word(wait_group_call_key(&group), group.place.region), group.place.site);
    uint32_t *number = map_insert(&totals->group_numbers, key);
    if (number && !*number && ARRAY_PUSH(totals->groups, group))
        *number = (uint32_t)totals->groups.count;
    return number && *number ? &totals->groups.items[*number - 1] : NULL;
}

/* A part keeps its longest case. Of a cause's cases, those come first that it was the main cause
 * of. */
static void add_part(struct wait_totals *totals, struct map *parts, uint32_t group, int32_t rank,
                     const struct wait *wait, int64_t ns, int32_t main_cause) {
    struct rank_part *part =
        allocated(map_insert(parts, (uint64_t)group << 32 | (uint32_t)rank), totals->trace->error);
    if (!part)
        return;
    part->group = group;
    part->rank = rank;
    add_time(&part->ns, ns);
    int order = parts == &totals->causers && part->example.timeline
                    ? (main_cause == rank) - (part->main_cause == rank)
                    : 0;
    if (ns <= 0 || (order ? order < 0 : ns <= part->example.ns))
        return;
    part->example = (struct example){wait->timeline, ns, clipped(totals->trace, wait->from_ns),
                                     clipped(totals->trace, wait->until_ns)};
    part->main_cause = main_cause;
}

void wait_totals_add(struct wait_totals *totals, const struct wait *wait,
                     const struct root_cause *causes, int count) {
    struct wait_group *group = group_of(totals, wait);
    if (!group) {
        fail_memory(totals->trace->error);
        return;
    }
    add_pair(totals, wait->pattern, wait);
    if (wait->is_out_of_order)
        add_pair(totals, WRONG_ORDER, wait);
    add_time(&group->ns, wait->ns);
    presumed_add(&group->presumed, &wait->presumed);
    uint32_t index = (uint32_t)(group - totals->groups.items);
    int32_t main_cause = causes[0].main->rank;
    add_part(totals, &totals->waiters, index, wait->timeline->rank, wait, wait->ns, main_cause);
    for (int at = count - 1; at >= 0; at--) {
        const struct timeline *main = causes[at].main;
        add_time(&totals->caused_ns[main->index], causes[at].ns);
        add_part(totals, &totals->causers, index, main->rank, wait, causes[at].ns, main_cause);
    }
}
