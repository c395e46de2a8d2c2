/* The finding on calls that had not returned when the log ended. What it says of them is the
 * verdict of `mpelog stuck`; this file only decides whether that amounts to a hang. */
#include "analysis/deadlock/verdict.h"
#include "analysis/waits/findings/kinds.h"

/* Shorter than this, a wait at the end of the log is what any crash or snapshot finds. */
enum { LEAST_HANG_NS = 250000000, LISTED_SENTENCES = 40 };

enum ending {
    DEADLOCK,
    POSSIBLE_DEADLOCK,
    MISMATCH,
    SEEMS_TO_HANG,
    SEEMS_TO_HAVE_HUNG,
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
    [SEEMS_TO_HANG] = {"hang", "The job seems to hang",
                       "See what the awaited ranks do, and ask 'mpelog stuck' again later.",
                       "it still runs, and may only be slow"},
    [SEEMS_TO_HAVE_HUNG] = {"hang", "The job seems to have hung",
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
struct last_waits {
    double sum_ns; /* with the pauses between polls */
    int64_t longest_ns;
    bool has_aborted;
};

static struct last_waits measure_last_waits(const struct timelines *timelines) {
    const struct trace *trace = timelines->trace;
    struct last_waits waits = {0};
    for (size_t at = 0; at < timelines->all.count; at++) {
        const struct timeline *timeline = timelines->all.items[at];
        const struct unreturned *call = &timeline->unreturned;
        waits.has_aborted |= call->exists && trace->roles[call->place.call].is_abort;
        if (!call->exists || timeline != timeline->main->representative ||
            !is_counted_rank(timeline))
            continue;
        int64_t ns = clipped_length(trace, call->since_ns, trace->end_ns);
        waits.sum_ns += (double)ns;
        waits.longest_ns = time_max(waits.longest_ns, ns);
    }
    return waits;
}

static enum ending ending_of(const struct evidence *evidence,
                             const struct deadlock_verdict *verdict) {
    const struct run *run = evidence->run;
    struct last_waits waits = measure_last_waits(evidence->timelines);
    if (verdict->outcome == DEADLOCK_CERTAIN)
        return DEADLOCK;
    if (verdict->outcome == DEADLOCK_POSSIBLE)
        return POSSIBLE_DEADLOCK;
    if (waits.has_aborted)
        return ABORTED;
    if (verdict->mismatches.count > 0)
        return MISMATCH;
    int64_t still_ns =
        clipped_length(evidence->trace, run->last_progress_ns, evidence->trace->end_ns);
    bool is_still = still_ns >= LEAST_HANG_NS &&
                    (double)still_ns >= NOTABLE_CALL * (double)(run->until_ns - run->from_ns) &&
                    is_share_of_run(run, waits.sum_ns, NOTABLE_CALL);
    bool is_mostly_waiting = waits.longest_ns >= LEAST_HANG_NS && 2 * waits.sum_ns > run->total_ns;
    if (is_still || is_mostly_waiting)
        return verdict->is_live ? SEEMS_TO_HANG : SEEMS_TO_HAVE_HUNG;
    return verdict->is_live ? RUNS_ON : DIED;
}

static bool has_rank(const rising_ranks *ranks, int32_t rank) {
    size_t place = LOWER_BOUND(ranks->count, at, ranks->items[at] < rank);
    return place < ranks->count && ranks->items[place] == rank;
}

/* The threads that wait where the log ends. */
struct waiters {
    int64_t ns;
    struct map rank_ns;
    struct place place;
    const struct timeline *worst; /* has waited longest, and is in the cycle if there is one */
};

static struct waiters find_waiters(const struct timelines *timelines, const rising_ranks *cycle) {
    const struct trace *trace = timelines->trace;
    struct waiters waiters = {.rank_ns = MAP_OF(int64_t)};
    for (size_t at = 0; at < timelines->all.count; at++) {
        const struct timeline *timeline = timelines->all.items[at], *worst = waiters.worst;
        const struct unreturned *call = &timeline->unreturned;
        if (!call->exists || !timeline->is_selected || trace->roles[call->place.call].is_abort ||
            call->since_ns > trace->filter.until_ns || trace->end_ns < trace->filter.from_ns)
            continue;
        add_time(&waiters.ns, call->mpi_ns);
        /* The last to come is named too, though it may have waited for no time. */
        if (!add_time_at(&waiters.rank_ns, (uint64_t)timeline->rank, time_max(call->mpi_ns, 1)))
            fail_memory(trace->error);
        waiters.place = worst ? common_place(waiters.place, call->place) : call->place;
        int order = worst ? has_rank(cycle, timeline->rank) - has_rank(cycle, worst->rank) : 1;
        if (order ? order > 0 : call->since_ns < worst->unreturned.since_ns)
            waiters.worst = timeline;
    }
    return waiters;
}

static void add_sentences(struct finding *finding, const sentence_list *sentences) {
    for (size_t at = 0; at < sentences->count && at < LISTED_SENTENCES; at++)
        texts_append(finding->texts, &finding->details, sentences->items[at]);
    if (sentences->count > LISTED_SENTENCES)
        texts_append(finding->texts, &finding->details, "'mpelog stuck --all' shows the rest.");
}

static void add_words(struct finding *finding, enum ending ending,
                      const struct deadlock_verdict *verdict) {
    finding->kind = wordings[ending].kind;
    finding->title = wordings[ending].title;
    finding->advice = wordings[ending].advice;
    texts_append(finding->texts, &finding->details, verdict->headline);
    add_sentences(finding, &verdict->conclusions);
    add_sentences(finding, &verdict->mismatches);
    add_sentences(finding, &verdict->near_misses);
    add_sentences(finding, &verdict->places);
    if (wordings[ending].caveat)
        texts_append(finding->texts, &finding->caveats, wordings[ending].caveat);
    if (!verdict->is_live)
        texts_append(finding->texts, &finding->caveats,
                     "the time counts only up to the end of the log");
}

static void offer_verdict(const struct evidence *evidence, const struct deadlock_verdict *verdict,
                          struct ranking *ranking) {
    const struct trace *trace = evidence->trace;
    enum ending ending = ending_of(evidence, verdict);
    const rising_ranks *cycle =
        ending == DEADLOCK ? &verdict->deadlocked : &verdict->possibly_deadlocked;
    struct waiters waiters = find_waiters(evidence->timelines, cycle);
    /* Any look at a running job finds some ranks in calls. Any other ending comes first however
     * short it is, as the log need not show how long it lasted. */
    bool is_long =
        waiters.ns > 0 && is_share_of_run(evidence->run, (double)waiters.ns, NOTABLE_CALL);
    struct finding *finding = waiters.worst && (ending != RUNS_ON || is_long)
                                  ? offer_finding(ranking, waiters.ns, FOREMOST)
                                  : NULL;
    if (!finding) {
        map_free(&waiters.rank_ns);
        return;
    }
    add_words(finding, ending, verdict);
    finding->place = waiters.place;
    finding->ranks = times_from_map(&waiters.rank_ns, trace->error);
    const rising_ranks *causes = cycle->count > 0 ? cycle : &verdict->holding_up;
    for (size_t at = 0; at < causes->count; at++)
        times_add(&finding->causes, (uint64_t)causes->items[at], 1, trace->error);
    const struct unreturned *call = &waiters.worst->unreturned;
    finding->example = (struct example){waiters.worst, call->mpi_ns, clipped(trace, call->since_ns),
                                        clipped(trace, trace->end_ns)};
}

void find_hang(const struct evidence *evidence, struct ranking *ranking) {
    if (!evidence->run->is_cut_short)
        return;
    struct deadlock_verdict verdict;
    if (deadlock_verdict_read(&verdict, evidence->trace->log, evidence->trace->error))
        offer_verdict(evidence, &verdict, ranking);
    deadlock_verdict_free(&verdict);
}
