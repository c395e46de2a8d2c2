#include "analysis/waits/replay/run.h"

#include <math.h>

static bool is_cut_short(const struct timelines *timelines) {
    for (size_t at = 0; at < timelines->main_count; at++) {
        const struct timeline *main = timelines->all.items[at];
        if (main->is_unfinished && !main->has_finalized)
            return true;
    }
    return false;
}

/* Polls count as a call that never returned unless they stopped for longer than they went on. */
static void take_last_polls(const struct trace *trace, struct timeline *timeline) {
    int64_t since_ns = timeline_wait_start(timeline), until_ns = timeline->last_poll_end_ns;
    if (timeline->poll_count == 0 || trace->end_ns - until_ns > until_ns - since_ns)
        return;
    timeline->unreturned = (struct unreturned){
        .exists = true,
        .place.call = timeline->last_poll_name,
        .since_ns = since_ns,
        .mpi_ns = intervals_mpi_between(timeline->polls, timeline->poll_count,
                                        trace->filter.from_ns, trace->filter.until_ns)};
}

/* Nothing tells when a call that never returned would end, so it takes as long by all clocks. */
static void wait_until_end(const struct trace *trace, struct timeline *timeline) {
    struct moment *now = &timeline->now;
    struct unreturned *call = &timeline->unreturned;
    if (timeline->state == TIMELINE_NOT_STARTED || (timeline->has_finalized && !call->exists))
        return;
    if (!call->exists) {
        take_last_polls(trace, timeline);
        return;
    }
    int64_t ns = call->mpi_ns = time_max(clipped_length(trace, now->at_ns, trace->end_ns), 0);
    now->at_ns = time_max(now->at_ns, trace->end_ns);
    now->ideal_ns += ns;
    now->changed_ns += (double)ns;
    if (call->top_region)
        timeline_add_region_time(trace, timeline, call->top_region,
                                 (struct region_time){.elapsed_ns = ns, .ideal_ns = ns});
}

/* The other threads go first, as a rank that did not finalize lasts as long as any of them. */
static void finish_timelines(struct run *run, struct wait_classifier *classifier) {
    const struct trace *trace = classifier->trace;
    for (size_t at = classifier->timelines->all.count; at-- > 0;) {
        struct timeline *timeline = classifier->timelines->all.items[at], *main = timeline->main;
        bool goes_on = run->is_cut_short && main->is_unfinished;
        if (timeline->state == TIMELINE_RUNNING)
            finish_timeline(classifier, timeline,
                            goes_on && timeline == main ? trace->end_ns : timeline->last_end_ns);
        if (goes_on)
            wait_until_end(trace, timeline);
        else
            timeline->unreturned.exists = false;
        run->communicates |= timeline->communicates;
        main->last_end_ns = time_max(main->last_end_ns, timeline->last_end_ns);
        if (timeline->communicates && !main->communicates &&
            (main->representative == main ||
             timeline_mpi_ns(trace, timeline) > timeline_mpi_ns(trace, main->representative)))
            main->representative = timeline;
    }
}

static int64_t active_until(const struct timeline *timeline) {
    return timeline->unreturned.exists ? timeline->unreturned.since_ns : timeline->now.at_ns;
}

static void find_bounds(struct run *run, const struct timelines *timelines) {
    for (size_t at = 0; at < timelines->all.count; at++) {
        const struct timeline *timeline = timelines->all.items[at];
        const struct moment *end = &timeline->now;
        if (timeline->state == TIMELINE_NOT_STARTED ||
            (timeline != timeline->main && !timeline->communicates))
            continue;
        if (!run->last) {
            run->last = timeline;
            run->from_ns = run->ideal_until_ns = timeline->start_ns;
            run->changed_until_ns = (double)timeline->start_ns;
        }
        if (end->at_ns > run->last->now.at_ns || (end->at_ns == run->last->now.at_ns &&
                                                  active_until(timeline) > active_until(run->last)))
            run->last = timeline;
        run->from_ns = time_min(run->from_ns, timeline->start_ns);
        run->ideal_until_ns = time_max(run->ideal_until_ns, end->ideal_ns);
        run->changed_until_ns = fmax(run->changed_until_ns, end->changed_ns);
    }
    run->until_ns = run->last ? clipped(timelines->trace, run->last->now.at_ns) : 0;
}

static void wait_for_last_rank(const struct timeline *last, struct wait_classifier *classifier) {
    for (size_t at = 0; at < classifier->timelines->main_count; at++) {
        struct timeline *main = classifier->timelines->all.items[at];
        int64_t from_ns = main->now.at_ns, until_ns = last->now.at_ns;
        if (!main->has_finalized || main->state != TIMELINE_FINISHED || main == last->main ||
            until_ns - from_ns <= clock_error(main, last))
            continue;
        struct wait wait = {.pattern = WAIT_AT_FINALIZE,
                            .timeline = main,
                            .partner = &last->now.link,
                            .whole_ns = until_ns - from_ns,
                            .from_ns = from_ns,
                            .until_ns = until_ns,
                            .ns = clipped_length(classifier->trace, from_ns, until_ns)};
        attribute_wait(classifier->causes, &wait);
    }
}

static void add_up_ranks(struct run *run, const struct timelines *timelines,
                         const struct call_times *calls) {
    double tracing_ns = 0;
    for (size_t at = 0; at < timelines->all.count; at++) {
        const struct timeline *timeline = timelines->all.items[at];
        if (!is_counted_rank(timeline))
            continue;
        if (timeline == timeline->main) {
            run->ranks++;
            tracing_ns += timeline->tracing_ns;
            add_time(&run->flush_ns, calls->flush_ns[at]);
        }
        if (timeline == timeline->main->representative)
            run->total_ns += (double)(run->until_ns - run->from_ns);
        else if (timeline->communicates)
            run->total_ns += (double)timeline_elapsed_ns(timelines->trace, timeline);
    }
    if (!timelines->is_imported)
        run->tracer_ns = rounded_ns(fmin((double)run->flush_ns + tracing_ns, run->total_ns));
}

void run_finish(struct run *run, struct wait_classifier *classifier) {
    run->is_cut_short = is_cut_short(classifier->timelines);
    finish_timelines(run, classifier);
    find_bounds(run, classifier->timelines);
    if (run->last)
        wait_for_last_rank(run->last, classifier);
    add_up_ranks(run, classifier->timelines, classifier->calls);
}
