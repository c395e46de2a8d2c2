/* Waits of one kind at one place: who has them, who causes them, and where the cause works more. */
#include "analysis/waits/findings/kinds.h"

#include <stdlib.h>

/* Shares of the run. Below the first, all waiting together is the noise of any machine. */
static const double NOTABLE_WAITING = 0.05, NOTABLE_WAIT = 0.01;
/* So is twice as much, if the ranks work about as long as each other. */
static const double EVEN_LOAD = 0.975;
/* Work of this much of a wait may be its cause. */
static const double EXPLAINING_PART = 0.8;

static const struct {
    const char *title, *advice;
} wordings[WAIT_KINDS] = {
    [LATE_SENDER] = {"Receives wait for late senders",
                     "Give the ranks that cause it less work, or send earlier and receive later."},
    [LATE_RECEIVER] = {"Sends wait for late receivers",
                       "Give the ranks that cause it less work, or post the receives earlier."},
    [WRONG_ORDER] = {"Receives wait while other messages are ready",
                     "Take messages as they come, with MPI_Waitany, or else even out the work."},
    [WAIT_AT_COLLECTIVE] =
        {"Ranks wait for the last one at a collective",
         "Even out the work that comes before it, or overlap it with a nonblocking form."},
    [LATE_BROADCAST] = {"Ranks wait for a late root",
                        "Shorten or share out what the root does alone before it."},
    [EARLY_REDUCE] =
        {"The root waits for late contributions",
         "Even out the work before it, or let the root work on with a nonblocking form."},
    [WAIT_AT_FENCE] = {"Ranks wait for the last one at a fence",
                       "Even out the work of each epoch, or synchronize only with neighbours."},
    [WAIT_AT_IO] = {"Ranks wait for the last one at collective I/O",
                    "Even out the work that comes before it, or use a nonblocking form."},
    [WAIT_AT_FINALIZE] = {"Ranks finish early and stand idle",
                          "Move work from the ranks that cause it to those that wait."},
    [STALLED_TRANSFER] = {
        "Transfers stall until a partner is back in MPI",
        "Give the ranks that cause it less work, or let them call MPI_Test as they work."}};

/* There is one for each group of waits. Groups of one kind and call that are each too small for a
 * finding may make one together: they are added to the first of them, and the others stay empty. */
struct joined_group {
    struct wait_group sum;
    uint32_t places;
    uint32_t added_to; /* the index of that first one, or its own */
};

static bool join_small_groups(const struct evidence *evidence, struct joined_group *joined) {
    struct map firsts = MAP_OF(struct joined_group *);
    uint32_t at = 0;
    for (; at < evidence->waits->groups.count; at++) {
        const struct wait_group *group = &evidence->waits->groups.items[at];
        joined[at] = (struct joined_group){*group, 1, at};
        if (is_share_of_run(evidence->run, (double)group->ns, NOTABLE_WAIT))
            continue;
        struct joined_group **first = map_insert(&firsts, wait_group_call_key(group));
        if (!first)
            break;
        if (!*first) {
            *first = &joined[at];
            continue;
        }
        struct wait_group *sum = &(*first)->sum;
        add_time(&sum->ns, group->ns);
        presumed_add(&sum->presumed, &group->presumed);
        sum->place = common_place(sum->place, group->place);
        (*first)->places++;
        joined[at] = (struct joined_group){.added_to = (*first)->added_to};
    }
    map_free(&firsts);
    return at == evidence->waits->groups.count;
}

/* The worst ranks among the waiters or causers of the groups that were added to `index`. */
static keyed_times ranks_of(const struct map *parts, const struct joined_group *joined,
                            uint32_t index, struct error *error) {
    struct map sums = MAP_OF(int64_t);
    FOR_EACH_VALUE(const struct rank_part, part, parts)
        if (joined[part->group].added_to == index &&
            !add_time_at(&sums, (uint64_t)part->rank, part->ns))
            fail_memory(error);
    keyed_times ranks = times_from_map(&sums, error);
    keep_worst_ranks(&ranks);
    return ranks;
}

/* Only cases that the worst cause caused count, and first those that it caused most of. */
static void choose_example(struct finding *finding, const struct wait_totals *waits,
                           const struct joined_group *joined, uint32_t index) {
    int32_t cause = (int32_t)finding->causes.items[0].key;
    FOR_EACH_VALUE(const struct rank_part, part, &waits->causers)
        if (part->rank == cause && joined[part->group].added_to == index)
            finding_offer_example(finding, &part->example, part->main_cause == cause);
    FOR_EACH_VALUE(const struct rank_part, part, &waits->waiters)
        if (part->main_cause == cause && joined[part->group].added_to == index)
            finding_offer_example(finding, &part->example, 1);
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

static void describe(struct finding *finding, const struct evidence *evidence,
                     const struct joined_group *joined, uint32_t index) {
    const struct wait_group *group = &joined[index].sum;
    finding->kind = pattern_word(group->kind == STALLED_TRANSFER ? group->pattern : group->kind);
    finding->title = wordings[group->kind].title;
    finding->advice = wordings[group->kind].advice;
    finding->place = group->place;
    finding->places = joined[index].places;
    finding->figures = OF_WAITS;
    finding->presumed = group->presumed;
    finding->ranks = ranks_of(&evidence->waits->waiters, joined, index, evidence->trace->error);
    finding->causes = ranks_of(&evidence->waits->causers, joined, index, evidence->trace->error);
    if (finding->ranks.count == 0 || finding->causes.count == 0)
        return;
    finding->cause_region = region_of_extra_work(evidence->timelines, finding);
    choose_example(finding, evidence->waits, joined, index);
}

/* Much waiting in many small pieces is still reported, by its largest. */
static void offer_groups(const struct evidence *evidence, const struct joined_group *joined,
                         struct ranking *ranking) {
    keyed_times order = {0};
    double all_ns = 0;
    for (size_t at = 0; at < evidence->waits->groups.count; at++) {
        all_ns += (double)joined[at].sum.ns;
        times_add(&order, at, joined[at].sum.ns, evidence->trace->error);
    }
    times_sort(&order);
    bool is_even = evidence->efficiency->load_balance >= EVEN_LOAD;
    bool is_much = is_share_of_run(evidence->run, all_ns, (is_even ? 2 : 1) * NOTABLE_WAITING);
    for (size_t at = 0; at < order.count; at++) {
        int64_t ns = order.items[at].ns;
        bool is_large =
            ns == order.items[0].ns || is_share_of_run(evidence->run, (double)ns, NOTABLE_WAIT);
        struct finding *finding = offer_finding(ranking, ns, is_much && is_large ? NOTABLE : MINOR);
        if (finding)
            describe(finding, evidence, joined, (uint32_t)order.items[at].key);
    }
    free(order.items);
}

void find_wait_states(const struct evidence *evidence, struct ranking *ranking) {
    struct joined_group *joined = calloc(evidence->waits->groups.count + 1, sizeof *joined);
    if (joined && join_small_groups(evidence, joined))
        offer_groups(evidence, joined, ranking);
    else
        fail_memory(evidence->trace->error);
    free(joined);
}
