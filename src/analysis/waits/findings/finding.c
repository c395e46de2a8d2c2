#include "analysis/waits/findings/finding.h"

#include "analysis/waits/stretches/processors.h"
#include "base/rank_list.h"
#include "base/units.h"

#include <stdlib.h>

static const double NAMED_PART = 0.25;

void ranking_cut(struct ranking *ranking, size_t count) {
    while (ranking->count > count) {
        struct finding *last = &ranking->items[--ranking->count];
        free(last->ranks.items);
        free(last->causes.items);
        free(last->details.items);
        free(last->caveats.items);
    }
}

static bool is_beaten(const struct finding *finding, int64_t ns, enum significance significance) {
    return significance != finding->significance ? significance > finding->significance
                                                 : ns > finding->ns;
}

struct finding *offer_finding(struct ranking *ranking, int64_t ns, enum significance significance) {
    struct finding *items = ranking->items;
    size_t at = ranking->count;
    while (at > 0 && is_beaten(&items[at - 1], ns, significance))
        at--;
    /* A minor one can be shown only if nothing but foremost ones comes before it. */
    if (at == MOST_FINDINGS || (ns <= 0 && significance != FOREMOST) ||
        (significance == MINOR && at > 0 && items[at - 1].significance != FOREMOST))
        return NULL;
    if (significance != FOREMOST && at < ranking->count &&
        items[ranking->count - 1].significance == MINOR)
        ranking_cut(ranking, ranking->count - 1);
    ranking_cut(ranking, MOST_FINDINGS - 1);
    memmove(&items[at + 1], &items[at], (ranking->count++ - at) * sizeof *items);
    items[at] = (struct finding){
        .ns = ns,
        .significance = significance,
        .texts = ranking->texts,
        .place.call = NO_CALL,
        .places = 1,
        .iteration = -1,
        .example = {.from_ns = ranking->run->from_ns, .until_ns = ranking->run->until_ns}};
    return &items[at];
}

void ranking_grow(struct ranking *ranking, struct finding *finding, int64_t ns) {
    add_time(&finding->ns, ns);
    for (; finding > ranking->items && is_beaten(finding - 1, finding->ns, finding->significance);
         finding--) {
        struct finding beaten = finding[-1];
        finding[-1] = *finding;
        *finding = beaten;
    }
}

struct finding *offer_finding_from_share(struct ranking *ranking, int64_t ns, double share) {
    bool is_notable = is_share_of_run(ranking->run, (double)ns, share);
    return offer_finding(ranking, ns, is_notable ? NOTABLE : MINOR);
}

void finding_add_figure(struct finding *finding, const char *key, double value) {
    const char *unit = strrchr(key, '_');
    bool is_whole = unit && (strcmp(unit, "_ns") == 0 || strcmp(unit, "_bytes") == 0);
    if (finding->evidence.count < MOST_FIGURES)
        finding->evidence.items[finding->evidence.count++] =
            (struct cause_figure){key, is_whole ? round(value) : value};
}

static int by_number(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

const char *ranks_text(struct texts *texts, const keyed_times *ranks, bool capital) {
    int32_t sorted[LISTED_RANKS];
    if (ranks->count > LISTED_RANKS)
        return texts_format(texts, "%s ranks", count_label(ranks->count).text);
    for (size_t at = 0; at < ranks->count; at++)
        sorted[at] = (int32_t)ranks->items[at].key;
    qsort(sorted, ranks->count, sizeof *sorted, by_number);
    struct rank_list list = {0};
    for (size_t at = 0; at < ranks->count; at++)
        rank_list_add(&list, sorted[at]);
    return texts_format(texts, "%cank%s %s", capital ? 'R' : 'r', ranks->count == 1 ? "" : "s",
                        list.text);
}

const char *what_to_record(const struct stretches *stretches) {
    if (lacks_processors(stretches))
        return "Some ranks lacked a processor at times. Give each its own, and trace the run "
               "again.";
    if (!stretches->has_counter[USAGE_WAITING_NS] || !stretches->has_samples ||
        !stretches->has_sites)
        return "To find out, run it under mpelog with the default sources: usage, callsite and "
               "cputime.";
    return "To find out, mark the phases of a step as regions, and add samples with "
           "--sources default,cputime@1000.";
}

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

void finding_offer_example(struct finding *finding, const struct example *example, int fit) {
    const struct example *best = &finding->example;
    if (!example->timeline)
        return;
    fit = 2 * fit + is_listed(&finding->ranks, example->timeline->rank);
    int order = !best->timeline               ? 1
                : fit != finding->example_fit ? fit - finding->example_fit
                : example->ns != best->ns     ? THREE_WAY(example->ns, best->ns)
                : example->from_ns != best->from_ns
                    ? THREE_WAY(best->from_ns, example->from_ns)
                    : best->timeline->rank - example->timeline->rank;
    if (order <= 0)
        return;
    finding->example = *example;
    finding->example_fit = fit;
}

/* A region or site is named only if it is sure to have half of the time, and has the example. */
static void choose_place(struct finding *finding, const struct call_time *time) {
    const struct vote *region = &time->region, *site = &time->site;
    bool names_region = region->lead_ns >= time->ns / 2, names_site = site->lead_ns >= time->ns / 2;
    const struct placed_example cases[] = {time->longest, time->rank.longest, region->longest,
                                           site->longest};
    for (const struct placed_example *one = cases; one < cases + COUNT_OF(cases); one++) {
        bool is_in_region = names_region && one->place.region == region->choice,
             is_at_site = names_site && one->place.site == site->choice;
        if (one->example.ns > 0)
            finding_offer_example(finding, &one->example, is_in_region + is_at_site);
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
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        finding->presumed.ns[kind] = time_share(time->presumed.ns[kind], finding->ns, time->ns);
}
