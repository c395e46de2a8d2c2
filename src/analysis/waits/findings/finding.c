#include "analysis/waits/findings/finding.h"

static const double NAMED_PART = 0.25;

void keep_worst_ranks(keyed_times *ranks) {
    times_sort(ranks);
    while (ranks->count > 0 &&
           (double)ranks->items[ranks->count - 1].ns < NAMED_PART * (double)ranks->items[0].ns)
        ranks->count--;
}

static bool is_listed(const keyed_times *ranks, int32_t rank) {
    for (size_t at = 0; at < ranks->count && at < LISTED_RANKS; at++)
        if (ranks->items[at].key == (uint64_t)rank)
            return true;
    return false;
}

void finding_offer_example(struct finding *finding, int *best_fit, const struct example *example,
                           int fit) {
    const struct example *best = &finding->example;
    if (!example->timeline)
        return;
    fit = 2 * fit + is_listed(&finding->ranks, example->timeline->rank);
    int order = !best->timeline           ? 1
                : fit != *best_fit        ? fit - *best_fit
                : example->ns != best->ns ? THREE_WAY(example->ns, best->ns)
                : example->from_ns != best->from_ns
                    ? THREE_WAY(best->from_ns, example->from_ns)
                    : best->timeline->rank - example->timeline->rank;
    if (order <= 0)
        return;
    finding->example = *example;
    *best_fit = fit;
}

/* A region or site is named only if it is sure to have half of the time, and has the example. */
static void choose_place(struct finding *finding, const struct call_time *time) {
    const struct vote *region = &time->region, *site = &time->site;
    bool names_region = region->lead_ns >= time->ns / 2, names_site = site->lead_ns >= time->ns / 2;
    const struct placed_example cases[] = {time->longest, time->rank.longest, region->longest,
                                           site->longest};
    int best_fit = 0;
    for (const struct placed_example *one = cases; one < cases + COUNT_OF(cases); one++) {
        bool is_in_region = names_region && one->place.region == region->choice,
             is_at_site = names_site && one->place.site == site->choice;
        if (one->example.ns > 0)
            finding_offer_example(finding, &best_fit, &one->example, is_in_region + is_at_site);
        if (finding->example.timeline == one->example.timeline &&
            finding->example.from_ns == one->example.from_ns)
            finding->place =
                (struct place){one->place.call, is_in_region ? one->place.region : NO_REGION,
                               is_at_site ? one->place.site : 0};
    }
}

void finding_describe_calls(struct finding *finding, const struct timelines *timelines,
                            const struct call_time *time) {
    for (size_t at = 0; at < timelines->main_count; at++)
        if (is_counted_rank(timelines->all.items[at]))
            times_add(&finding->ranks, (uint64_t)timelines->all.items[at]->rank, time->rank_ns[at],
                      timelines->trace->error);
    keep_worst_ranks(&finding->ranks);
    choose_place(finding, time);
    finding->presumed = time->presumed;
}
