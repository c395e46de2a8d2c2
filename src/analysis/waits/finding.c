/* Says of a loss who has it, who causes it, where to look, and what usually helps. */
#include "analysis/waits/finding.h"

#include <stdlib.h>

enum { LISTED_RANKS = 64 };

/* A rank is named if its part is at least this much of the largest. */
static const double NAMED_PART = 0.25;
/* Work of this much of a wait may be its cause. */
static const double EXPLAINING_PART = 0.8;

static const struct {
    const char *kind, *title, *advice;
} wordings[LOSS_KINDS] = {
    [LATE_SENDER] = {NULL, "Receives wait for late senders",
                     "Give the ranks that cause it less work, or send earlier and receive later."},
    [LATE_RECEIVER] = {NULL, "Sends wait for late receivers",
                       "Give the ranks that cause it less work, or post the receives earlier."},
    [WRONG_ORDER] = {NULL, "Receives wait while other messages are ready",
                     "Take messages as they come, with MPI_Waitany, or else even out the work."},
    [WAIT_AT_COLLECTIVE] =
        {NULL, "Ranks wait for the last one at a collective",
         "Even out the work that comes before it, or overlap it with a nonblocking form."},
    [LATE_BROADCAST] = {NULL, "Ranks wait for a late root",
                        "Shorten or share out what the root does alone before it."},
    [EARLY_REDUCE] =
        {NULL, "The root waits for late contributions",
         "Even out the work before it, or let the root work on with a nonblocking form."},
    [WAIT_AT_FENCE] = {NULL, "Ranks wait for the last one at a fence",
                       "Even out the work of each epoch, or synchronize only with neighbours."},
    [WAIT_AT_IO] = {NULL, "Ranks wait for the last one at collective I/O",
                    "Even out the work that comes before it, or use a nonblocking form."},
    [WAIT_AT_FINALIZE] = {NULL, "Ranks finish early and stand idle",
                          "Move work from the ranks that cause it to those that wait."},
    [STALLED] = {NULL, "Transfers stall until a partner is back in MPI",
                 "Give the ranks that cause it less work, or let them call MPI_Test as they work."},
    [TRANSFER] = {"transfer", "Communication takes long, with no partner seen to be late",
                  "Move less data in fewer calls, or overlap the calls with work."},
    [HIDDEN_PARTNER] =
        {"transfer", "Calls take long, and the log does not say for whom they wait",
         "See on the timeline whether the other ranks come late. If not, move less."},
    [FILE_ACCESS] = {"io", "File access takes long",
                     "Read and write less, in larger pieces, and check the striping of the file."},
    [OVERHEAD] = {"overhead", "MPI's bookkeeping takes long",
                  "Make this call less often, and keep what it makes for further use."},
    [POLLING] = {"polling", "Polling takes long, its waits included",
                 "Poll less often, or wait in a blocking call when there is nothing else to do."},
    [TRACER] = {
        "tracer", "Tracing takes long, by an estimate",
        "Leave the most frequent calls out with MPE_EXCLUDE, and put MPE_TMPDIR on a local disk."}};

void keep_named_ranks(amounts *ranks) {
    amounts_sort(ranks);
    while (ranks->count > 0 &&
           (double)ranks->items[ranks->count - 1].ns < NAMED_PART * (double)ranks->items[0].ns)
        ranks->count--;
}

static bool is_listed(const amounts *ranks, int32_t rank) {
    for (size_t at = 0; at < ranks->count && at < LISTED_RANKS; at++)
        if (ranks->items[at].key == (uint64_t)rank)
            return true;
    return false;
}

static json_t *list_ranks(struct report *report, const amounts *ranks) {
    json_t *list = json_array();
    for (size_t at = 0; at < ranks->count && at < LISTED_RANKS; at++)
        report_append(report, list, json_integer((json_int_t)ranks->items[at].key));
    return list;
}

static json_t *describe_example(const struct example *example) {
    if (!example->strand)
        return json_null();
    return json_pack("{sisIsIsI}", "rank", example->strand->rank, "thread",
                     (json_int_t)example->strand->thread, "start_ns", (json_int_t)example->from_ns,
                     "end_ns", (json_int_t)example->until_ns);
}

json_t *finding_as_json(struct report *report, struct finding *finding) {
    const struct loss *loss = &finding->loss;
    const char *site = symbols_label(report->symbols, loss->site);
    json_t *caveats = finding->caveats ? finding->caveats : json_array();
    add_presumptions(report, caveats, &loss->presumed, (double)loss->ns);
    json_t *value = json_pack(
        "{sssssIso sosIsosI sosososo sIsIsosssI sIsoso}", "kind", finding->kind, "title",
        finding->title, "ns", (json_int_t)loss->ns, "share",
        report_ratio((double)loss->ns, report->base_ns), "ranks",
        list_ranks(report, &finding->ranks), "rank_count", (json_int_t)finding->ranks.count,
        "caused_by", list_ranks(report, &finding->causes), "cause_count",
        (json_int_t)finding->causes.count, "call", report_call(report, loss->name), "region",
        report_region(report, loss->region), "site", report_text(report, *site ? site : NULL),
        "cause_region", report_region(report, finding->cause_region), "from_ns",
        (json_int_t)finding->example.from_ns, "until_ns", (json_int_t)finding->example.until_ns,
        "worst", describe_example(&finding->example), "advice", finding->advice, "places",
        (json_int_t)(loss->places ? loss->places : 1), "presumed_ns",
        (json_int_t)presumed_total(&loss->presumed), "caveats", caveats, "details",
        finding->details ? finding->details : json_array());
    free(finding->ranks.items);
    free(finding->causes.items);
    return value;
}

static struct finding start_finding(struct report *report, const struct loss *loss,
                                    unsigned figures) {
    const char *kind = wordings[loss->kind].kind;
    if (!kind)
        kind = pattern_words[loss->kind == STALLED ? loss->pattern : loss->kind];
    return (struct finding){.kind = kind,
                            .title = wordings[loss->kind].title,
                            .advice = wordings[loss->kind].advice,
                            .loss = *loss,
                            .caveats = caveats_on(report, figures)};
}

/* `key` is one of the study's waiters or causers. */
static bool is_part_of(const struct study *study, uint64_t key, const struct loss *loss) {
    return study->losses.items[key >> 32].added_to == loss->added_to;
}

static amounts ranks_of(struct report *report, const struct map *parts, const struct loss *loss) {
    struct map sums = MAP_OF(int64_t);
    size_t position = 0;
    uint64_t key;
    for (const struct rank_part *part; (part = map_next(parts, &position, &key));)
        if (is_part_of(report->study, key, loss))
            study_add(report->study, &sums, (uint32_t)key, part->ns);
    amounts ranks = amounts_from(report, &sums);
    keep_named_ranks(&ranks);
    return ranks;
}

/* Keeps the case that bears out more of what the finding says, or else the longer and earlier. */
static void offer_example(struct finding *finding, int *best_fit, const struct example *example,
                          int fit) {
    const struct example *best = &finding->example;
    if (!example->strand)
        return;
    fit = 2 * fit + is_listed(&finding->ranks, example->strand->rank);
    int order = !best->strand                       ? 1
                : fit != *best_fit                  ? fit - *best_fit
                : example->ns != best->ns           ? THREE_WAY(example->ns, best->ns)
                : example->from_ns != best->from_ns ? THREE_WAY(best->from_ns, example->from_ns)
                                                    : best->strand->rank - example->strand->rank;
    if (order <= 0)
        return;
    finding->example = *example;
    *best_fit = fit;
}

/* Only cases that the worst cause caused count, and first those that it caused most of. */
static void choose_wait(const struct study *study, struct finding *finding) {
    int32_t cause = finding->causes.count ? (int32_t)finding->causes.items[0].key : -1;
    int best_fit = 0;
    size_t position = 0;
    uint64_t key;
    for (const struct rank_part *part; (part = map_next(&study->causers, &position, &key));)
        if ((int32_t)(uint32_t)key == cause && is_part_of(study, key, &finding->loss))
            offer_example(finding, &best_fit, &part->example, part->culprit == cause);
    position = 0;
    for (const struct rank_part *part; (part = map_next(&study->waiters, &position, &key));)
        if (part->culprit == cause && is_part_of(study, key, &finding->loss))
            offer_example(finding, &best_fit, &part->example, 1);
}

static double mean_work(const struct study *study, const amounts *ranks, uint64_t region) {
    size_t count = ranks->count < LISTED_RANKS ? ranks->count : LISTED_RANKS;
    double sum_ns = 0;
    for (size_t at = 0; at < count; at++) {
        const int64_t *ns =
            map_find(&study->mains[ranks->items[at].key]->speaker->region_work, region);
        sum_ns += ns ? (double)*ns : 0;
    }
    return count ? sum_ns / (double)count : 0;
}

/* The region that has most of what the worst cause works more than those who wait, if its extra
 * work is enough to explain their waits, and that of all other regions is not. */
static uint32_t region_of_extra_work(const struct study *study, const amounts *causers,
                                     const amounts *waiters) {
    if (causers->count == 0 || waiters->count == 0)
        return NO_REGION;
    const struct map *work = &study->mains[causers->items[0].key]->speaker->region_work;
    double all_ns = 0, most_ns = 0;
    uint64_t region, worst = NO_REGION;
    size_t position = 0;
    for (const int64_t *ns; (ns = map_next(work, &position, &region));) {
        double extra_ns = (double)*ns - mean_work(study, waiters, region);
        all_ns += extra_ns > 0 ? extra_ns : 0;
        if (extra_ns > most_ns) {
            most_ns = extra_ns;
            worst = region;
        }
    }
    double waited_ns = (double)waiters->items[0].ns;
    bool explains = 2 * most_ns > all_ns && 2 * most_ns > waited_ns &&
                    all_ns - most_ns < EXPLAINING_PART * waited_ns;
    return explains ? (uint32_t)worst : NO_REGION;
}

json_t *describe_wait(struct report *report, const struct loss *loss) {
    struct study *study = report->study;
    struct finding finding = start_finding(report, loss, OF_WAITS);
    finding.ranks = ranks_of(report, &study->waiters, loss);
    finding.causes = ranks_of(report, &study->causers, loss);
    finding.cause_region = region_of_extra_work(study, &finding.causes, &finding.ranks);
    choose_wait(study, &finding);
    return finding_as_json(report, &finding);
}

/* A region or site is named only if it is sure to have half of the time, and has the example. */
static void place_expense(struct finding *finding, const struct expense *expense) {
    struct loss *loss = &finding->loss;
    const struct vote *region = &expense->region, *site = &expense->site;
    bool names_region = region->lead_ns >= loss->ns / 2, names_site = site->lead_ns >= loss->ns / 2;
    const struct placed_example cases[] = {expense->longest, expense->rank.longest, region->longest,
                                           site->longest};
    int best_fit = 0;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct placed_example *one = &cases[at];
        bool is_in_region = names_region && one->region == region->choice,
             is_at_site = names_site && one->site == site->choice;
        if (one->example.ns > 0)
            offer_example(finding, &best_fit, &one->example, is_in_region + is_at_site);
        if (finding->example.strand != one->example.strand ||
            finding->example.from_ns != one->example.from_ns)
            continue;
        loss->name = one->name;
        loss->region = is_in_region ? one->region : NO_REGION;
        loss->site = is_at_site ? one->site : 0;
    }
}

json_t *describe_expense(struct report *report, const struct expense *expense) {
    const struct study *study = report->study;
    uint32_t kind = expense->loss.kind;
    unsigned figures = kind == POLLING ? OF_POLLING : kind == OVERHEAD ? OF_CALLS : OF_TRANSFER;
    struct finding finding = start_finding(report, &expense->loss, figures);
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *main = study->strands.items[at];
        if (counts_as_rank(main))
            amounts_add(report, &finding.ranks, (uint64_t)main->rank,
                        main->own_ns[expense->column]);
    }
    keep_named_ranks(&finding.ranks);
    place_expense(&finding, expense);
    return finding_as_json(report, &finding);
}

json_t *describe_tracing(struct report *report) {
    const struct study *study = report->study;
    struct loss loss = {.kind = TRACER, .name = UINT32_MAX, .ns = report->tracer_ns};
    struct finding finding = start_finding(report, &loss, OF_TRACER);
    finding.example = (struct example){.from_ns = study->from_ns, .until_ns = study->until_ns};
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *main = study->strands.items[at];
        if (counts_as_rank(main))
            amounts_add(report, &finding.ranks, (uint64_t)main->rank,
                        rounded_ns(main->tracing_ns + (double)main->own_ns[FLUSH_COLUMN]));
    }
    keep_named_ranks(&finding.ranks);
    return finding_as_json(report, &finding);
}
