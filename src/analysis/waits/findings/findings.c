/* Asks every kind of finding for its offers, and puts the best into the report. */
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/findings/unexplained.h"

/* A run that loses this share of its time is never without a finding. */
static const double NOTABLE_IN_ALL = 0.2;

/* In flushes and calls that returned, or waiting for the last rank to finish. */
static double lost_ns(const struct evidence *evidence) {
    double ns = 0;
    for (size_t at = 0; at < evidence->timelines->all.count; at++) {
        const struct timeline *timeline = evidence->timelines->all.items[at];
        if (is_counted_rank(timeline) && timeline->state != TIMELINE_NOT_STARTED)
            ns +=
                (double)(timeline_mpi_ns(evidence->trace, timeline) - timeline->unreturned.mpi_ns);
    }
    for (size_t at = 0; at < evidence->waits->groups.count; at++)
        if (evidence->waits->groups.items[at].pattern == WAIT_AT_FINALIZE)
            ns += (double)evidence->waits->groups.items[at].ns;
    return ns;
}

static struct worst_ranks list_ranks(keyed_times *ranks) {
    times_sort(ranks);
    struct worst_ranks worst = {.count = ranks->count};
    for (; worst.listed < ranks->count && worst.listed < LISTED_RANKS; worst.listed++)
        worst.items[worst.listed] = (int32_t)ranks->items[worst.listed].key;
    return worst;
}

/* Puts names in place of numbers, and adds the caveats. Takes over the lists of texts. */
static struct reported_finding as_reported(struct finding *finding, const struct evidence *evidence,
                                           const struct caveats *caveats) {
    const struct trace *trace = evidence->trace;
    struct texts *texts = finding->texts;
    const struct timeline *worst = finding->example.timeline;
    const struct stretches *stretches = evidence->stretches;
    const char *site = code_of_call(stretches->code, finding->place.site).label;
    if (!site)
        site = symbols_label(stretches->symbols, finding->place.site);
    struct reported_finding reported = {
        .kind = finding->kind,
        .title = finding->title,
        .advice = finding->advice,
        .cause = finding->cause,
        .cause_kind = finding->cause_kind,
        .cause_function = texts_keep(texts, finding->code.function),
        .cause_site = texts_keep(texts, finding->code.site),
        .evidence = finding->evidence,
        .iteration = finding->iteration,
        .ns = finding->ns,
        .share = share_of((double)finding->ns, evidence->run->total_ns),
        .ranks = list_ranks(&finding->ranks),
        .caused_by = list_ranks(&finding->causes),
        .call = texts_keep(texts, trace_name(trace, finding->place.call)),
        .region = texts_keep(texts, regions_name(&trace->regions, finding->place.region)),
        .site = texts_keep(texts, *site ? site : NULL),
        .cause_region = texts_keep(texts, regions_name(&trace->regions, finding->cause_region)),
        .places = finding->places,
        .window = {worst ? worst->rank : 0, worst ? worst->thread : 0, finding->example.from_ns,
                   finding->example.until_ns},
        .has_worst = worst != NULL,
        .caveats = finding->caveats,
        .details = finding->details};
    finding->caveats = finding->details = (text_list){0};
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        add_time(&reported.presumed_ns, finding->presumed.ns[kind]);
    list_caveats(caveats, finding->figures, &reported.caveats);
    list_presumptions(texts, &finding->presumed, (double)finding->ns, &reported.caveats);
    return reported;
}

void report_findings(struct wait_report *report, const struct evidence *evidence,
                     const struct caveats *caveats) {
    struct unexplained left;
    struct ranking ranking = {.run = evidence->run, .texts = &report->texts, .unexplained = &left};
#define ASK_KIND(name) find_##name(evidence, &ranking);
    if (unexplained_open(&left, evidence)) {
        FINDING_KINDS(ASK_KIND)
    }
    unexplained_free(&left);
    bool loses_much = is_share_of_run(evidence->run, lost_ns(evidence), NOTABLE_IN_ALL);
    for (size_t at = 0; at < ranking.count; at++)
        if (ranking.items[at].significance != MINOR || loses_much)
            report->findings[report->finding_count++] =
                as_reported(&ranking.items[at], evidence, caveats);
    ranking_cut(&ranking, 0);
    if (report->finding_count == 0)
        report->no_findings = caveats->is_partial
                                  ? "Nothing stands out in what the log shows, but it does not "
                                    "show everything; see the notes."
                              : evidence->stretches->has_counter[USAGE_RUNNING_NS]
                                  ? "No findings: no loss stands out."
                                  : "No findings: no loss in MPI stands out.";
}
