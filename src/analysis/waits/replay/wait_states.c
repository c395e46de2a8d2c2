#include "analysis/waits/replay/wait_states.h"

#include "analysis/waits/replay/collectives.h"
#include "analysis/waits/replay/progress.h"

enum {
    FOLDING_GAP_NS = 20000, /* an unsuccessful poll that came sooner would have been folded */
    SEARCHED_MESSAGES = 64,
    NS_A_PROBED_MESSAGE = 64 /* a longer probe pays for a longer search */
};

/* Returns whether the call had any. */
static bool take_dependencies(struct wait_classifier *classifier, struct timeline *timeline,
                              struct partners *partners) {
    dependency_queue *queue = &timeline->dependencies;
    const struct call *call = &timeline->call;
    bool has_any = false;
    while (queue->count && queue->items[0].at_ns <= call->end_ns) {
        bool is_due = queue->items[0].at_ns == call->end_ns;
        has_any |= is_due;
        classifier->missed.unlogged_completions += queue->items[0].at_ns < call->start_ns;
        struct dependency *one = queue_take(queue);
        if (is_due && one->kind == ON_MEMBERS)
            add_collective_partners(partners, classifier->timelines, one);
        else if (is_due && one->kind == ON_SENDER)
            partners_add(partners, FOR_SENDER, LATE_SENDER, &one->partner);
        else if (is_due && one->kind == ON_PROGRESS)
            progress_offer(partners, one->progress.pattern, &one->partner, one->progress.from_ns);
        else if (is_due && (one->partner.at_ns > call->start_ns || timeline->poll_count))
            partners_add(partners, FOR_RECEIVER, LATE_RECEIVER, &one->partner);
        dependency_free(classifier->pool, one);
    }
    return has_any;
}

static bool fits_envelope(const struct call *call, const struct dependency *send) {
    return (call->peer == MPELOG_ANY || call->peer == send->partner.link.timeline->rank) &&
           (call->tag == MPELOG_ANY || call->tag == send->message.tag) &&
           (call->comm == MPELOG_ANY || call->comm == send->message.comm);
}

static bool fits_probe(const struct call *probe, const struct dependency *send) {
    return send->kind == ON_SENDER && send->partner.at_ns <= probe->end_ns &&
           send->message.posted_ns >= probe->start_ns && fits_envelope(probe, send);
}

/* A matched probe posts its message. Any other ends with the first message that fits. Returns
 * whether there is one. */
static bool add_probed_sender(const struct timeline *timeline, struct partners *partners) {
    const struct call *probe = &timeline->call;
    const struct dependency *first = NULL;
    if (timeline->dependencies.count >
        SEARCHED_MESSAGES + (uint64_t)(probe->end_ns - probe->start_ns) / NS_A_PROBED_MESSAGE)
        return false;
    for (size_t at = 0; at < timeline->dependencies.count; at++) {
        const struct dependency *send = timeline->dependencies.items[at].dependency;
        if (!fits_probe(probe, send))
            continue;
        if (!first || send->partner.at_ns < first->partner.at_ns ||
            send->message.posted_ns == probe->start_ns)
            first = send;
        if (send->message.posted_ns == probe->start_ns)
            break;
    }
    if (first)
        partners_add(partners, FOR_SENDER, LATE_SENDER, &first->partner);
    return first;
}

/* A wildcard, or a call such as MPI_Waitany, would have taken the message had it been there. */
static bool could_have_taken(const struct call *call, const struct dependency *send) {
    return send->message.posted_ns < call->start_ns
               ? call->role->takes_any
               : call->comm != MPELOG_ANY && !call->role->is_blocking_send &&
                     fits_envelope(call, send);
}

/* The start of the first message that the thread chose to receive only in a later call. */
static int64_t first_left_waiting(const struct timeline *timeline) {
    int64_t first_ns = INT64_MAX;
    for (size_t at = 0; at < timeline->dependencies.count && at < SEARCHED_MESSAGES; at++) {
        const struct dependency *send = timeline->dependencies.items[at].dependency;
        if (send->kind == ON_SENDER && !could_have_taken(&timeline->call, send))
            first_ns = time_min(first_ns, send->partner.at_ns);
    }
    return first_ns;
}

/* The call with the polls that led up to it. */
struct polled_call {
    const struct mpi_interval *intervals;
    int count;
    int64_t reached_ns; /* what comes before has been classified */
    int64_t waited_ns;  /* in the waits that were handed on */
    bool is_held_up;
};

static int64_t mpi_between(const struct polled_call *call, int64_t from_ns, int64_t until_ns) {
    return intervals_mpi_between(call->intervals, call->count, from_ns, until_ns);
}

static void find_presumed(const struct trace *trace, const struct polled_call *call,
                          enum wait_phase phase, struct wait *wait) {
    int64_t *presumed_ns = wait->presumed.ns;
    int64_t from_ns = clipped(trace, wait->from_ns), until_ns = clipped(trace, wait->until_ns);
    if (phase == FOR_ANY_MEMBER || phase == FOR_PROGRESS) {
        presumed_ns[phase == FOR_ANY_MEMBER ? PRESUMED_HOLD : PRESUMED_STALL] = wait->ns;
    } else if (wait->timeline->call.role->is_poll) {
        for (const struct mpi_interval *poll = call->intervals;
             poll < call->intervals + call->count; poll++)
            if (poll->gaps_ns > 0)
                presumed_ns[PRESUMED_GAPS] += time_share(
                    poll->gaps_ns, intervals_mpi_between(poll, 1, from_ns, until_ns), poll->mpi_ns);
    } else if (call->count > 1) {
        presumed_ns[PRESUMED_TARGET] =
            intervals_mpi_between(call->intervals, call->count - 1, from_ns, until_ns);
    }
}

static void find_wait(struct wait_classifier *classifier, struct timeline *timeline,
                      struct polled_call *call, const struct partners *partners,
                      enum wait_phase phase) {
    const struct trace *trace = classifier->trace;
    const struct moment *partner = &partners->latest[phase];
    int64_t from_ns = call->reached_ns, until_ns = partner->at_ns;
    if (until_ns <= from_ns)
        return;
    call->reached_ns = until_ns;
    struct wait wait = {.pattern = partners->patterns[phase],
                        .is_stalled = phase == FOR_PROGRESS,
                        .timeline = timeline,
                        .partner = &partner->link,
                        .whole_ns = mpi_between(call, from_ns, until_ns),
                        .from_ns = from_ns,
                        .until_ns = until_ns,
                        .ns = mpi_between(call, clipped(trace, from_ns), clipped(trace, until_ns))};
    if (timeline->is_selected)
        add_time(&classifier->missed.between_polls_ns,
                 clipped_length(trace, from_ns, until_ns) - wait.ns);
    if (wait.whole_ns <= 0)
        return;
    /* A thread that worked on for longer than it had polled was not held up. */
    int64_t end_ns = call->intervals[call->count - 1].end_ns;
    int64_t later_work_ns = end_ns - until_ns - mpi_between(call, until_ns, end_ns);
    wait.holds_up = intervals_mpi_before(call->intervals, call->count, until_ns) >= later_work_ns;
    call->is_held_up |= wait.holds_up;
    if (wait.whole_ns <= clock_error(timeline, partner->link.timeline)) {
        add_time(&classifier->missed.within_error_ns, timeline->is_selected ? wait.ns : 0);
        return;
    }
    int64_t other_ns = phase == FOR_SENDER ? first_left_waiting(timeline) : INT64_MAX;
    wait.is_out_of_order = other_ns < until_ns;
    if (wait.is_out_of_order)
        wait.avoidable_ns = time_min(wait.ns, clipped_length(trace, other_ns, until_ns));
    find_presumed(trace, call, phase, &wait);
    call->waited_ns += wait.ns;
    attribute_wait(classifier->causes, &wait);
}

/* Also takes the waits out of the other two clocks, and puts in those that the call has by them.
 * `mpi_ns` is the call's time in MPI, and becomes the part of it after the waits. Returns the time
 * of the waits. */
static int64_t find_waits(struct wait_classifier *classifier, struct timeline *timeline,
                          const struct partners *partners, int64_t *mpi_ns) {
    const struct trace *trace = classifier->trace;
    struct moment *now = &timeline->now;
    struct polled_call call = {timeline->polls, timeline->poll_count + 1,
                               .reached_ns = timeline_wait_start(timeline)};
    for (int phase = 0; phase < WAIT_PHASES; phase++)
        if (partners_have(partners, phase))
            find_wait(classifier, timeline, &call, partners, phase);
    int64_t end_ns = clipped(trace, call.intervals[call.count - 1].end_ns);
    int64_t tail_ns = time_min(*mpi_ns, end_ns - clipped(trace, partners->at_ns));
    if (call.is_held_up) {
        int64_t reached_ns = clipped(trace, call.reached_ns);
        now->changed_ns -= (double)mpi_between(&call, trace->filter.from_ns, reached_ns);
        tail_ns = end_ns - reached_ns;
        *mpi_ns = time_min(*mpi_ns, tail_ns);
    }
    if (partners->changed_ns + (double)tail_ns > now->changed_ns)
        now->changed_ns = partners->changed_ns + (double)tail_ns;
    now->ideal_ns = time_max(now->ideal_ns, partners->ideal_ns);
    return call.waited_ns;
}

/* When there are too many, the two oldest become one. */
static void keep_poll(struct timeline *timeline) {
    struct mpi_interval *polls = timeline->polls;
    if (++timeline->poll_count <= KEPT_POLLS)
        return;
    polls[1].start_ns = polls[0].start_ns;
    polls[1].mpi_ns += polls[0].mpi_ns;
    polls[1].gaps_ns += polls[0].gaps_ns;
    memmove(polls, polls + 1, KEPT_POLLS * sizeof *polls);
    timeline->poll_count = KEPT_POLLS;
}

static void note_poll(struct timeline *timeline, bool has_dependencies) {
    const struct call *call = &timeline->call;
    /* The log does not say which polls succeeded. */
    bool has_succeeded =
        has_dependencies ||
        (!call->is_folded && !call->role->is_probe && timeline->last_poll_is_folded &&
         call->start_ns - timeline->last_poll_end_ns < FOLDING_GAP_NS);
    timeline->last_poll_is_folded = call->is_folded;
    timeline->last_poll_name = call->name;
    timeline->last_poll_end_ns = call->end_ns;
    if (has_succeeded)
        timeline->poll_count = 0;
    else
        keep_poll(timeline);
}

/* The part of `mpi_ns` of folded polls that was not inside them. */
static int64_t gaps_in(const struct call *call, int64_t mpi_ns) {
    int64_t all_ns = call_mpi_ns(call);
    return all_ns > call->inside_ns ? time_share(all_ns - call->inside_ns, mpi_ns, all_ns) : 0;
}

/* Fills in the open call's whole interval, and returns its part in the window. The pauses between
 * folded polls are work. */
static struct mpi_interval measure_call(const struct trace *trace, struct timeline *timeline,
                                        struct mpi_interval *whole) {
    const struct call *call = &timeline->call;
    whole->start_ns = time_max(call->start_ns, timeline->now.at_ns);
    whole->end_ns = time_max(call->end_ns, timeline->now.at_ns);
    whole->mpi_ns = whole->end_ns - whole->start_ns;
    whole->gaps_ns = 0;
    struct mpi_interval seen = {.start_ns = clipped(trace, whole->start_ns),
                                .end_ns = clipped(trace, whole->end_ns)};
    seen.mpi_ns = seen.end_ns - seen.start_ns;
    if (call->is_folded) {
        whole->mpi_ns = call_mpi_ns(call) - call_mpi_before(call, whole->start_ns);
        seen.mpi_ns = call_mpi_before(call, seen.end_ns) - call_mpi_before(call, seen.start_ns);
        whole->gaps_ns = gaps_in(call, whole->mpi_ns);
        seen.gaps_ns = gaps_in(call, seen.mpi_ns);
        timeline_work(timeline, seen.end_ns - seen.start_ns - seen.mpi_ns);
    }
    return seen;
}

void classify_call(struct wait_classifier *classifier, struct timeline *timeline) {
    const struct call *call = &timeline->call;
    const struct role *role = call->role;
    if (!role->ends_polling && !role->is_aside)
        timeline->poll_count = 0;
    struct mpi_interval *whole = &timeline->polls[timeline->poll_count];
    struct mpi_interval seen = measure_call(classifier->trace, timeline, whole);
    timeline->now.changed_ns += (double)seen.mpi_ns;

    struct partners partners;
    partners_begin(&partners, classifier->trace, timeline);
    bool has_dependencies = take_dependencies(classifier, timeline, &partners);
    if (role->is_probe && !call->is_folded && (!role->is_poll || timeline->poll_count))
        has_dependencies |= add_probed_sender(timeline, &partners);
    if (partners.away_ns)
        progress_add_partner(&partners);
    int64_t own_ns = seen.mpi_ns;
    int64_t waited_ns = partners.has_any ? find_waits(classifier, timeline, &partners, &own_ns) : 0;

    if (role->is_local)
        timeline->now.ideal_ns += own_ns;
    timeline->now.at_ns = whole->end_ns;
    if (role->is_poll) {
        call_time_add(&classifier->calls->polling, timeline, &seen, seen.mpi_ns);
        note_poll(timeline, has_dependencies);
    } else {
        call_time_add(&classifier->calls->by_name[call->name], timeline, &seen,
                      time_max(seen.mpi_ns - waited_ns, 0));
        if (!role->is_aside)
            timeline->poll_count = 0;
    }
    timeline->call.is_open = false;
    timeline->call.waited_ns = waited_ns;
}

void finish_timeline(struct wait_classifier *classifier, struct timeline *timeline, int64_t at_ns) {
    advance_timeline(classifier, timeline, at_ns);
    if (timeline->call.is_open)
        classify_call(classifier, timeline);
    timeline_stop(classifier->trace, timeline);
}
