/* Judges one call: how much of it was waiting and for whom, and where it ends in the replays. */
#include "analysis/waits/study.h"

enum {
    FOLDING_GAP_NS = 20000, /* an unsuccessful poll that came sooner would have been folded */
    SEARCHED_NEEDS = 64,
    NS_A_PROBED_NEED = 64 /* a longer probe pays for a longer search */
};

void verdict_depend(const struct study *study, struct verdict *verdict, enum stage stage,
                    enum pattern pattern, const struct moment *partner) {
    verdict->has_partners = true;
    /* Only an error of the clocks puts the partner after the end of the call. */
    int64_t at_ns = time_min(partner->at_ns, verdict->strand->call.end_ns);
    verdict->at_ns = time_max(verdict->at_ns, at_ns);
    int64_t overshoot_ns = clipped(study, partner->at_ns) - clipped(study, at_ns);
    double changed_ns = partner->changed_ns - (double)overshoot_ns;
    verdict->ideal_ns =
        time_max(verdict->ideal_ns, time_min(partner->ideal_ns, clipped(study, at_ns)));
    if (changed_ns > verdict->changed_ns)
        verdict->changed_ns = changed_ns;
    if (partner->link.strand == verdict->strand ||
        (verdict->stages >> stage & 1 && verdict->latest[stage].at_ns >= at_ns))
        return;
    verdict->stages |= 1U << stage;
    verdict->latest[stage] = *partner;
    verdict->latest[stage].at_ns = at_ns;
    verdict->patterns[stage] = pattern;
}

/* Returns whether the call had any. */
static bool take_needs(struct study *study, struct strand *strand, struct verdict *verdict) {
    agenda *needs = &strand->needs;
    bool has_any = false;
    while (needs->count && needs->items[0].at_ns <= strand->call.end_ns) {
        bool is_due = needs->items[0].at_ns == strand->call.end_ns;
        has_any |= is_due;
        study->doubts.hidden_needs += needs->items[0].at_ns < strand->call.start_ns;
        struct need *need = agenda_take(needs);
        if (is_due && need->kind == NEEDS_MEMBERS)
            meeting_judge(study, verdict, need);
        else if (is_due && need->kind == NEEDS_SENDER)
            verdict_depend(study, verdict, FOR_SENDER, LATE_SENDER, &need->partner);
        else if (is_due && need->kind == NEEDS_PROGRESS)
            progress_offer(verdict, need->progress.pattern, &need->partner, need->progress.from_ns);
        else if (is_due && (need->partner.at_ns > strand->call.start_ns || strand->poll_count))
            verdict_depend(study, verdict, FOR_RECEIVER, LATE_RECEIVER, &need->partner);
        need_free(study, need);
    }
    return has_any;
}

static bool fits_envelope(const struct call *call, const struct need *need) {
    return (call->peer == MPELOG_ANY || call->peer == need->partner.link.strand->rank) &&
           (call->tag == MPELOG_ANY || call->tag == need->message.tag) &&
           (call->comm == MPELOG_ANY || call->comm == need->message.comm);
}

static bool fits_probe(const struct call *probe, const struct need *need) {
    return need->kind == NEEDS_SENDER && need->partner.at_ns <= probe->end_ns &&
           need->message.posted_ns >= probe->start_ns && fits_envelope(probe, need);
}

/* A matched probe posts its message. Any other ends with the first message that fits. Returns
 * whether there is one. */
static bool find_probed(const struct study *study, struct strand *strand, struct verdict *verdict) {
    const struct call *probe = &strand->call;
    const struct need *first = NULL;
    if (strand->needs.count >
        SEARCHED_NEEDS + (uint64_t)(probe->end_ns - probe->start_ns) / NS_A_PROBED_NEED)
        return false;
    for (size_t at = 0; at < strand->needs.count; at++) {
        const struct need *need = strand->needs.items[at].need;
        if (!fits_probe(probe, need))
            continue;
        if (!first || need->partner.at_ns < first->partner.at_ns ||
            need->message.posted_ns == probe->start_ns)
            first = need;
        if (need->message.posted_ns == probe->start_ns)
            break;
    }
    if (first)
        verdict_depend(study, verdict, FOR_SENDER, LATE_SENDER, &first->partner);
    return first;
}

/* A wildcard, or a call such as MPI_Waitany, would have taken the message had it been there. */
static bool could_have_taken(const struct study *study, const struct call *call,
                             const struct need *need) {
    return need->message.posted_ns < call->start_ns
               ? study->roles[call->name].takes_any
               : call->comm != MPELOG_ANY && !study->roles[call->name].is_blocking_send &&
                     fits_envelope(call, need);
}

/* The start of the first message that the strand chose to receive only in a later call. */
static int64_t first_left_waiting(const struct study *study, const struct strand *strand) {
    int64_t first_ns = INT64_MAX;
    for (size_t at = 0; at < strand->needs.count && at < SEARCHED_NEEDS; at++) {
        const struct need *need = strand->needs.items[at].need;
        if (need->kind == NEEDS_SENDER && !could_have_taken(study, &strand->call, need))
            first_ns = time_min(first_ns, need->partner.at_ns);
    }
    return first_ns;
}

int64_t pieces_mpi_before(const struct piece *pieces, int count, int64_t ns) {
    int64_t sum_ns = 0;
    for (const struct piece *piece = pieces; piece < pieces + count && piece->start_ns < ns;
         piece++) {
        int64_t length_ns = piece->end_ns - piece->start_ns,
                part_ns = time_min(ns, piece->end_ns) - piece->start_ns;
        sum_ns +=
            piece->mpi_ns == length_ns ? part_ns : time_share(piece->mpi_ns, part_ns, length_ns);
    }
    return sum_ns;
}

/* The call with the polls that led up to it. */
struct stay {
    const struct piece *pieces;
    int count;
    int64_t reached_ns; /* what comes before has been judged */
    int64_t booked_ns;
    bool is_held_up;
};

static int64_t mpi_between(const struct stay *stay, int64_t from_ns, int64_t until_ns) {
    return pieces_mpi_before(stay->pieces, stay->count, until_ns) -
           pieces_mpi_before(stay->pieces, stay->count, from_ns);
}

static void find_presumed(const struct study *study, const struct stay *stay, int stage,
                          struct wait *wait) {
    int64_t *presumed_ns = wait->presumed.ns;
    int64_t from_ns = clipped(study, wait->from_ns), until_ns = clipped(study, wait->until_ns);
    if (stage == FOR_STRAGGLER || stage == FOR_PROGRESS) {
        presumed_ns[stage == FOR_STRAGGLER ? PRESUMED_HOLD : PRESUMED_STALL] = wait->ns;
    } else if (study->roles[wait->strand->call.name].is_poll) {
        for (const struct piece *piece = stay->pieces; piece < stay->pieces + stay->count; piece++)
            if (piece->gaps_ns > 0)
                presumed_ns[PRESUMED_GAPS] += time_share(piece->gaps_ns,
                                                         pieces_mpi_before(piece, 1, until_ns) -
                                                             pieces_mpi_before(piece, 1, from_ns),
                                                         piece->mpi_ns);
    } else if (stay->count > 1) {
        presumed_ns[PRESUMED_TARGET] = pieces_mpi_before(stay->pieces, stay->count - 1, until_ns) -
                                       pieces_mpi_before(stay->pieces, stay->count - 1, from_ns);
    }
}

static void judge_stage(struct study *study, struct strand *strand, struct stay *stay,
                        const struct verdict *verdict, int stage) {
    const struct moment *cause = &verdict->latest[stage];
    int64_t from_ns = stay->reached_ns, until_ns = cause->at_ns;
    if (until_ns <= from_ns)
        return;
    stay->reached_ns = until_ns;
    struct wait wait = {.pattern = verdict->patterns[stage],
                        .is_stalled = stage == FOR_PROGRESS,
                        .strand = strand,
                        .cause = &cause->link,
                        .whole_ns = mpi_between(stay, from_ns, until_ns),
                        .from_ns = from_ns,
                        .until_ns = until_ns,
                        .ns = mpi_between(stay, clipped(study, from_ns), clipped(study, until_ns))};
    if (strand->main->is_selected)
        add_time(&study->doubts.between_polls_ns,
                 clipped(study, until_ns) - clipped(study, from_ns) - wait.ns);
    if (wait.whole_ns <= 0)
        return;
    /* A strand that worked on for longer than it had polled was not held up. */
    int64_t end_ns = stay->pieces[stay->count - 1].end_ns;
    int64_t later_work_ns = end_ns - until_ns - mpi_between(stay, until_ns, end_ns);
    wait.holds_up = pieces_mpi_before(stay->pieces, stay->count, until_ns) >= later_work_ns;
    stay->is_held_up |= wait.holds_up;
    if (wait.whole_ns <= clock_error(strand, cause->link.strand)) {
        add_time(&study->doubts.unclear_ns, strand->main->is_selected ? wait.ns : 0);
        return;
    }
    int64_t other_ns = stage == FOR_SENDER ? first_left_waiting(study, strand) : INT64_MAX;
    wait.is_out_of_order = other_ns < until_ns;
    if (wait.is_out_of_order)
        wait.avoidable_ns = time_min(wait.ns, clipped(study, until_ns) - clipped(study, other_ns));
    find_presumed(study, stay, stage, &wait);
    stay->booked_ns += wait.ns;
    book_wait(study, &wait);
}

/* Takes the waits out of the replays, and puts in those that they have. `mpi_ns` is the call's
 * time in MPI, and becomes the part of it after the waits. Returns the time that was booked. */
static int64_t judge_partners(struct study *study, struct strand *strand,
                              const struct verdict *verdict, int64_t *mpi_ns) {
    struct moment *now = &strand->now;
    struct stay stay = {strand->polls, strand->poll_count + 1,
                        .reached_ns = strand->polls[0].start_ns};
    for (int stage = 0; stage < STAGES; stage++)
        if (verdict->stages >> stage & 1)
            judge_stage(study, strand, &stay, verdict, stage);
    int64_t end_ns = clipped(study, stay.pieces[stay.count - 1].end_ns);
    int64_t tail_ns = time_min(*mpi_ns, end_ns - clipped(study, verdict->at_ns));
    if (stay.is_held_up) {
        int64_t reached_ns = clipped(study, stay.reached_ns);
        now->changed_ns -= (double)mpi_between(&stay, study->filter.from_ns, reached_ns);
        tail_ns = end_ns - reached_ns;
        *mpi_ns = time_min(*mpi_ns, tail_ns);
    }
    if (verdict->changed_ns + (double)tail_ns > now->changed_ns)
        now->changed_ns = verdict->changed_ns + (double)tail_ns;
    now->ideal_ns = time_max(now->ideal_ns, verdict->ideal_ns);
    return stay.booked_ns;
}

static void keep_poll(struct strand *strand) {
    struct piece *polls = strand->polls;
    if (++strand->poll_count <= KEPT_POLLS)
        return;
    polls[1].start_ns = polls[0].start_ns;
    polls[1].mpi_ns += polls[0].mpi_ns;
    polls[1].gaps_ns += polls[0].gaps_ns;
    memmove(polls, polls + 1, KEPT_POLLS * sizeof *polls);
    strand->poll_count = KEPT_POLLS;
}

static void note_polling(struct study *study, struct strand *strand, bool has_needs) {
    const struct call *call = &strand->call;
    const struct role *role = &study->roles[call->name];
    /* The log does not say which polls succeeded. */
    bool has_succeeded =
        has_needs || (!call->is_folded && !role->is_probe && strand->last_poll_is_folded &&
                      call->start_ns - strand->last_poll_end_ns < FOLDING_GAP_NS);
    strand->last_poll_is_folded = call->is_folded;
    strand->last_poll_name = call->name;
    strand->last_poll_end_ns = call->end_ns;
    if (has_succeeded)
        strand->poll_count = 0;
    else
        keep_poll(strand);
}

/* The part of `mpi_ns` of folded polls that was not inside them. */
static int64_t gaps_in(const struct call *call, int64_t mpi_ns) {
    int64_t all_ns = call_mpi_ns(call);
    return all_ns > call->inside_ns ? time_share(all_ns - call->inside_ns, mpi_ns, all_ns) : 0;
}

void judge_call(struct study *study, struct strand *strand) {
    const struct call *call = &strand->call;
    const struct role *role = &study->roles[call->name];
    struct moment *now = &strand->now;
    if (!role->ends_polling && !role->is_aside)
        strand->poll_count = 0;
    struct piece *whole = &strand->polls[strand->poll_count];
    whole->start_ns = time_max(call->start_ns, now->at_ns);
    whole->end_ns = time_max(call->end_ns, now->at_ns);
    whole->mpi_ns = whole->end_ns - whole->start_ns;
    whole->gaps_ns = 0;
    struct piece seen = {.start_ns = clipped(study, whole->start_ns),
                         .end_ns = clipped(study, whole->end_ns)};
    seen.mpi_ns = seen.end_ns - seen.start_ns;
    if (call->is_folded) {
        whole->mpi_ns = call_mpi_ns(call) - call_mpi_before(call, whole->start_ns);
        seen.mpi_ns = call_mpi_before(call, seen.end_ns) - call_mpi_before(call, seen.start_ns);
        whole->gaps_ns = gaps_in(call, whole->mpi_ns);
        seen.gaps_ns = gaps_in(call, seen.mpi_ns);
        strand_work(strand, seen.end_ns - seen.start_ns - seen.mpi_ns);
    }
    now->changed_ns += (double)seen.mpi_ns;

    struct verdict verdict;
    verdict.strand = strand;
    verdict.has_partners = false;
    verdict.stages = 0;
    verdict.away_ns = 0;
    verdict.at_ns = verdict.ideal_ns = -LIMIT_TIME_NS;
    verdict.changed_ns = (double)-LIMIT_TIME_NS;
    bool has_needs = take_needs(study, strand, &verdict);
    if (role->is_probe && !call->is_folded && (!role->is_poll || strand->poll_count))
        has_needs |= find_probed(study, strand, &verdict);
    if (verdict.away_ns)
        progress_judge(study, &verdict);
    int64_t own_ns = seen.mpi_ns;
    int64_t booked_ns = verdict.has_partners ? judge_partners(study, strand, &verdict, &own_ns) : 0;
    if (role->is_local)
        now->ideal_ns += own_ns;
    now->at_ns = whole->end_ns;
    if (role->is_poll) {
        expense_add(&study->polling, strand, &seen, seen.mpi_ns);
        note_polling(study, strand, has_needs);
    } else {
        expense_add(&study->own_times[call->name], strand, &seen,
                    time_max(seen.mpi_ns - booked_ns, 0));
        if (!role->is_aside)
            strand->poll_count = 0;
    }
    strand->call.is_open = false;
}
