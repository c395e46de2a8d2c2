/* The finding on calls that had not returned when the log ended. What it says of them is the
 * verdict of `mpelog stuck`; this file only decides whether that amounts to a hang. */
#include "analysis/deadlock/verdict.h"
#include "analysis/waits/finding.h"

#include <stdlib.h>

/* Shorter than this, a wait at the end of the log is what any crash or snapshot finds. */
enum { LEAST_HANG_NS = 250000000, LISTED_SENTENCES = 40 };

enum ending {
    DEADLOCK,
    POSSIBLE_DEADLOCK,
    MISMATCH,
    STANDS_SO_FAR,
    STOOD_STILL,
    RUNS_ON,
    ABORTED,
    DIED
};

static const struct {
    const char *kind, *title, *advice, *caveat;
} wordings[] = {
    [DEADLOCK] = {"hang", "The job hangs in a deadlock",
                  "Change the order of the calls in the cycle, or make one of them nonblocking.",
                  NULL},
    [POSSIBLE_DEADLOCK] = {"hang", "The job hangs, possibly in a deadlock",
                           "Check the order of the calls in the cycle.", NULL},
    [MISMATCH] = {"hang", "The job hangs in collectives that do not match",
                  "Make all members call the same collectives, in the same order.", NULL},
    [STANDS_SO_FAR] = {"hang", "The job seems to hang",
                       "See what the awaited ranks do, and ask 'mpelog stuck' again later.",
                       "it still runs, and may only be slow"},
    [STOOD_STILL] = {"hang", "The job seems to have hung",
                     "See what the awaited ranks did last, and what the job printed.",
                     "an awaited rank may only have been slow, or may have crashed"},
    [RUNS_ON] = {"unfinished", "Ranks are still waiting where the log ends",
                 "See what the awaited ranks do, or analyse the log of the finished job.", NULL},
    [ABORTED] = {"unfinished", "Ranks were waiting when the job was aborted",
                 "See why the program called MPI_Abort.", NULL},
    [DIED] = {"unfinished", "Ranks were waiting when the job died",
              "See what the awaited ranks did last, and what the job printed.",
              "the log does not say whether the job hung, crashed or was stopped"}};

/* Of the thread that stands for each rank, as another may wait all the time by design. */
struct standing {
    double waited_ns; /* with the pauses between polls */
    int64_t longest_ns;
    bool has_aborted;
};

static struct standing measure_standing(const struct study *study) {
    struct standing standing = {0};
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at];
        const struct unreturned *call = &strand->unreturned;
        standing.has_aborted |= call->exists && study->roles[call->name].is_abort;
        if (!call->exists || strand != strand->main->speaker || !counts_as_rank(strand->main))
            continue;
        int64_t ns = clipped(study, study->log_end_ns) - clipped(study, call->since_ns);
        standing.waited_ns += (double)ns;
        standing.longest_ns = time_max(standing.longest_ns, ns);
    }
    return standing;
}

static enum ending ending_of(const struct report *report, const struct deadlock_verdict *verdict,
                             const struct standing *standing) {
    const struct study *study = report->study;
    if (verdict->outcome == DEADLOCK_CERTAIN)
        return DEADLOCK;
    if (verdict->outcome == DEADLOCK_POSSIBLE)
        return POSSIBLE_DEADLOCK;
    if (standing->has_aborted)
        return ABORTED;
    if (verdict->mismatches.count > 0)
        return MISMATCH;
    int64_t still_ns = clipped(study, study->log_end_ns) - clipped(study, study->last_progress_ns);
    bool is_still = still_ns >= LEAST_HANG_NS &&
                    (double)still_ns >= NOTABLE_CALL * (double)(study->until_ns - study->from_ns) &&
                    standing->waited_ns >= NOTABLE_CALL * report->base_ns;
    bool is_mostly_waiting =
        standing->longest_ns >= LEAST_HANG_NS && 2 * standing->waited_ns > report->base_ns;
    if (is_still || is_mostly_waiting)
        return verdict->is_live ? STANDS_SO_FAR : STOOD_STILL;
    return verdict->is_live ? RUNS_ON : DIED;
}

static int by_rank(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

static bool has_rank(const rising_ranks *ranks, int32_t rank) {
    return ranks->count > 0 && bsearch(&rank, ranks->items, ranks->count, sizeof rank, by_rank);
}

/* The example is the longest wait, and one of the cycle if there is one. */
static void add_waiter(struct finding *finding, const rising_ranks *cycle,
                       const struct study *study, const struct strand *strand) {
    const struct unreturned *call = &strand->unreturned;
    struct loss *loss = &finding->loss;
    const struct strand *best = finding->example.strand;
    loss->name = !best || loss->name == call->name ? call->name : UINT32_MAX;
    loss->region = !best || loss->region == call->region ? call->region : NO_REGION;
    loss->site = !best || loss->site == call->site ? call->site : 0;
    add_time(&loss->ns, call->mpi_ns);
    int order = best ? has_rank(cycle, strand->rank) - has_rank(cycle, best->rank) : 1;
    if (order ? order > 0 : call->since_ns < best->unreturned.since_ns)
        finding->example = (struct example){strand, call->mpi_ns, clipped(study, call->since_ns),
                                            clipped(study, study->log_end_ns)};
}

static void find_waiters(struct report *report, struct finding *finding,
                         const rising_ranks *cycle) {
    struct study *study = report->study;
    struct map sums = MAP_OF(int64_t);
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at];
        const struct unreturned *call = &strand->unreturned;
        if (!call->exists || !strand->main->is_selected || study->roles[call->name].is_abort ||
            call->since_ns > study->filter.until_ns || study->log_end_ns < study->filter.from_ns)
            continue;
        add_waiter(finding, cycle, study, strand);
        /* The last to come is named too, though it may have waited for no time. */
        study_add(study, &sums, (uint64_t)strand->rank, time_max(call->mpi_ns, 1));
    }
    finding->ranks = amounts_from(report, &sums);
    amounts_sort(&finding->ranks);
}

static void add_sentences(struct report *report, json_t *list, const sentence_list *sentences) {
    for (size_t at = 0; at < sentences->count && at < LISTED_SENTENCES; at++)
        report_append(report, list, report_text(report, sentences->items[at]));
    if (sentences->count > LISTED_SENTENCES)
        report_append(report, list, json_string("'mpelog stuck --all' shows the rest."));
}

static json_t *list_details(struct report *report, const struct deadlock_verdict *verdict) {
    json_t *list = json_array();
    report_append(report, list, report_text(report, verdict->headline));
    add_sentences(report, list, &verdict->conclusions);
    add_sentences(report, list, &verdict->mismatches);
    add_sentences(report, list, &verdict->near_misses);
    add_sentences(report, list, &verdict->places);
    return list;
}

static json_t *describe_verdict(struct report *report, const struct deadlock_verdict *verdict) {
    struct standing standing = measure_standing(report->study);
    enum ending ending = ending_of(report, verdict, &standing);
    struct finding finding = {.kind = wordings[ending].kind,
                              .title = wordings[ending].title,
                              .advice = wordings[ending].advice};
    const rising_ranks *cycle =
        ending == DEADLOCK ? &verdict->deadlocked : &verdict->possibly_deadlocked;
    find_waiters(report, &finding, cycle);
    /* Any look at a running job finds some ranks in calls. */
    bool is_notable =
        finding.loss.ns > 0 && (double)finding.loss.ns >= NOTABLE_CALL * report->base_ns;
    if (!finding.example.strand || (ending == RUNS_ON && !is_notable)) {
        free(finding.ranks.items);
        return NULL;
    }
    const rising_ranks *causes = cycle->count > 0 ? cycle : &verdict->holding_up;
    for (size_t at = 0; at < causes->count; at++)
        amounts_add(report, &finding.causes, (uint64_t)causes->items[at], 1);
    finding.details = list_details(report, verdict);
    finding.caveats = json_array();
    if (wordings[ending].caveat)
        report_append(report, finding.caveats, json_string(wordings[ending].caveat));
    if (!verdict->is_live)
        report_append(report, finding.caveats,
                      json_string("the time counts only up to the end of the log"));
    return finding_as_json(report, &finding);
}

json_t *describe_unreturned(struct report *report) {
    struct study *study = report->study;
    if (!study->is_cut_short)
        return NULL;
    struct deadlock_verdict verdict;
    json_t *finding = deadlock_verdict_read(&verdict, study->log, study->error)
                          ? describe_verdict(report, &verdict)
                          : NULL;
    deadlock_verdict_free(&verdict);
    return finding;
}
