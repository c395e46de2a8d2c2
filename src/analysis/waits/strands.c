/* The first pass: moves each strand through its regions and calls, and hands out the needs. */
#include "analysis/waits/study.h"

#include "model/rules.h"

static inline void work_until(const struct study *study, struct strand *strand, int64_t until_ns) {
    if (strand->life != ALIVE || until_ns <= strand->now.at_ns)
        return;
    strand_work(strand, clipped(study, until_ns) - clipped(study, strand->now.at_ns));
    strand->now.at_ns = until_ns;
}

struct moment strand_moment(const struct study *study, const struct strand *strand, int64_t at_ns) {
    struct moment moment = strand->now;
    moment.at_ns = at_ns;
    if (strand->life == UNBORN) {
        moment.link.since_ns = at_ns;
        moment.ideal_ns = clipped(study, at_ns);
        moment.changed_ns = (double)moment.ideal_ns;
    } else if (at_ns > strand->now.at_ns) {
        int64_t busy_until_ns =
            strand->call.is_open ? time_min(strand->call.end_ns, at_ns) : strand->now.at_ns;
        int64_t busy_ns = clipped(study, busy_until_ns) - clipped(study, strand->now.at_ns),
                work_ns = clipped(study, at_ns) - clipped(study, busy_until_ns);
        moment.ideal_ns += work_ns;
        moment.changed_ns += (double)busy_ns + (double)work_ns * strand->factor;
    } else if (UNLIKELY(at_ns < strand->now.at_ns)) {
        moment.changed_ns -= (double)(clipped(study, strand->now.at_ns) - clipped(study, at_ns));
    }
    return moment;
}

static struct usage usage_so_far(const struct study *study, const struct strand *strand) {
    return (struct usage){clipped(study, strand->now.at_ns), strand->useful_ns,
                          strand->now.ideal_ns};
}

void strand_use_region(struct study *study, struct strand *strand, uint32_t region,
                       struct usage usage) {
    if (usage.elapsed_ns <= 0)
        return;
    struct usage *sum = map_insert(&strand->region_usage, region);
    if (!sum) {
        fail_memory(study->error);
        return;
    }
    sum->elapsed_ns += usage.elapsed_ns;
    sum->useful_ns += usage.useful_ns;
    sum->ideal_ns += usage.ideal_ns;
}

static void change_top_region(struct study *study, struct strand *strand, uint32_t region) {
    struct usage now = usage_so_far(study, strand), *then = &strand->at_top_region;
    if (strand->life == ALIVE && strand->top_region)
        strand_use_region(study, strand, strand->top_region,
                          (struct usage){now.elapsed_ns - then->elapsed_ns,
                                         now.useful_ns - then->useful_ns,
                                         now.ideal_ns - then->ideal_ns});
    strand->top_region = region;
    *then = now;
}

static void change_inner_region(struct study *study, struct strand *strand, uint32_t region) {
    int64_t ns = strand->useful_ns - strand->useful_at_inner_region_ns;
    if (ns > 0)
        study_add(study, &strand->region_work, strand->inner_region, ns);
    strand->inner_region = region;
    strand->useful_at_inner_region_ns = strand->useful_ns;
}

static void note_regions(struct study *study, struct strand *strand) {
    const region_stack *stack = &strand->regions;
    uint32_t top = stack_outermost(stack);
    if (top != strand->top_region)
        change_top_region(study, strand, top);
    change_inner_region(study, strand, stack_innermost(stack));
    uint64_t changes = strand->main->rank_changes | stack->changes;
    if (changes == strand->changes)
        return;
    strand->changes = changes;
    strand->met_changes |= changes;
    strand->factor = 1;
    for (; changes; changes &= changes - 1)
        strand->factor *= study->request->changes[__builtin_ctzll(changes)].factor;
}

/* It stays at the start of a call that goes on at that time. */
static inline void move_to(struct study *study, struct strand *strand, int64_t at_ns) {
    if (strand->call.is_open) {
        if (at_ns < strand->call.end_ns)
            return;
        judge_call(study, strand);
    }
    for (int64_t end_ns; UNLIKELY((end_ns = stack_next_end(&strand->regions)) <= at_ns);) {
        work_until(study, strand, end_ns);
        stack_leave(&strand->regions, &study->regions);
        note_regions(study, strand);
    }
    work_until(study, strand, at_ns);
}

/* A further thread starts from where its rank's first thread then is. */
static void bring_to_life(struct study *study, struct strand *strand, int64_t at_ns) {
    const struct strand *origin = strand->main->life == ALIVE ? strand->main : strand;
    strand->now = strand_moment(study, origin, at_ns);
    strand->born_ns = clipped(study, at_ns);
    strand->away_since_ns = at_ns;
    strand->now.link = (struct link){.strand = strand, .since_ns = at_ns};
    if (origin != strand)
        steps_push(&study->steps, (struct step){at_ns, origin->index, strand->index});
    strand->life = ALIVE;
    note_regions(study, strand);
    strand->at_top_region = usage_so_far(study, strand);
}

void strand_finish(struct study *study, struct strand *strand, int64_t at_ns) {
    move_to(study, strand, at_ns);
    if (strand->call.is_open)
        judge_call(study, strand);
    if (strand->life != ALIVE)
        return;
    change_top_region(study, strand, NO_REGION);
    change_inner_region(study, strand, NO_REGION);
    strand->life = FINISHED;
}

/* Needs are left over if the call that had them is not in the log. */
static inline void drop_overdue(struct study *study, struct strand *strand, int64_t now_ns) {
    if (strand->call.is_open && strand->call.end_ns < now_ns)
        judge_call(study, strand);
    while (UNLIKELY(strand->needs.count && strand->needs.items[0].at_ns < now_ns)) {
        bool is_nested =
            strand->call.is_open && strand->needs.items[0].at_ns >= strand->call.start_ns;
        study->doubts.hidden_needs += strand->life == ALIVE && !is_nested;
        need_free(study, agenda_take(&strand->needs));
    }
}

/* The sender waits for this posting only if it is in the call that completes its send, or polls. */
static void post_receives(struct study *study, struct strand *strand, int64_t now_ns) {
    agenda *postings = &strand->main->postings;
    while (postings->count && postings->items[0].at_ns <= now_ns) {
        bool is_posted_here = postings->items[0].at_ns == now_ns;
        struct need *need = agenda_take(postings);
        struct strand *sender = need->posting.sender;
        if (is_posted_here && strand_awaits(study, sender, need->posting.due_ns)) {
            need->partner = strand_moment(study, strand, now_ns);
            agenda_add(study, &sender->needs, need->posting.due_ns, need);
        } else {
            need_free(study, need);
        }
    }
}

static inline bool is_counted(const struct study *study, const struct strand *strand,
                              const mpelog_record *record) {
    return strand->main->is_selected && record->start_ns == clipped(study, record->start_ns);
}

static void count_call(struct study *study, const struct strand *strand,
                       const mpelog_record *record) {
    if (!is_counted(study, strand, record))
        return;
    if (!study->roles[record->name].is_tracers)
        strand->main->tracing_ns += TRACER_NS_A_CALL;
    if (study->roles[record->name].is_poll) {
        study->polls += record->calls;
        strand->main->tracing_ns += (double)(record->calls - 1) * TRACER_NS_A_FOLDED_POLL;
    }
}

static inline void note_presence(struct study *study, struct strand *strand,
                                 const mpelog_record *record) {
    const struct role *role = &study->roles[record->name];
    bool drives_mpi = role->drives_mpi || record->end_ns - record->start_ns > LEAST_PRESUMED_NS;
    int64_t away_ns = record->start_ns - strand->away_since_ns;
    /* Any other call may drive it too. Few of a long row of them follow most of the absence. */
    if (strand->duties.count && away_ns > LEAST_PRESUMED_NS &&
        (drives_mpi || record->start_ns - strand->call.end_ns > away_ns / 2))
        progress_return(study, strand, record->start_ns);
    if (drives_mpi)
        strand->away_since_ns = time_max(strand->away_since_ns, record->end_ns);
}

static void note_unreturned(struct strand *strand, const mpelog_record *call) {
    strand->unreturned = (struct unreturned){.exists = call->flags & MPELOG_OPEN,
                                             .name = call->name,
                                             .region = stack_innermost(&strand->regions),
                                             .top_region = stack_outermost(&strand->regions),
                                             .site = call->site,
                                             .since_ns = call->start_ns};
}

static inline void take_call(struct study *study, struct strand *strand,
                             const mpelog_record *record) {
    const struct role *role = &study->roles[record->name];
    if (UNLIKELY(strand->life == UNBORN)) {
        if (!role->communicates && strand->main->life != ALIVE)
            return;
        bring_to_life(study, strand, record->start_ns);
    }
    strand->communicates |= role->communicates;
    count_call(study, strand, record);
    if (role->communicates)
        note_presence(study, strand, record);
    if (role->shape && !role->is_persistent && !(record->flags & MPELOG_FAILED))
        meeting_join(study, strand, record);
    if (strand->main->postings.count)
        post_receives(study, strand, record->start_ns);
    /* Nothing tells what a call that never returned was waiting for. */
    if (UNLIKELY(record->flags & MPELOG_OPEN)) {
        strand_finish(study, strand, record->start_ns);
        note_unreturned(strand, record);
    } else {
        call_take(&strand->call, record);
    }
}

static inline void take_state(struct study *study, struct strand *strand,
                              const mpelog_record *state) {
    enum role_kind kind = study->roles[state->name].kind;
    if (kind == IGNORED)
        return;
    move_to(study, strand, state->start_ns);
    if (kind == CALL) {
        take_call(study, strand, state);
    } else if (kind == INIT) {
        if (strand->life == UNBORN && !(state->flags & MPELOG_OPEN))
            bring_to_life(study, strand, state->end_ns);
        if (strand->main->life == UNBORN && !(state->flags & MPELOG_OPEN))
            bring_to_life(study, strand->main, state->end_ns);
    } else if (kind == FINALIZE) {
        strand_finish(study, strand, state->start_ns);
        strand_finish(study, strand->main, state->start_ns);
        strand->main->call = (struct call){.name = state->name, .site = state->site};
        strand->main->has_finalized = true;
        note_unreturned(strand->main, state);
    } else if (state->end_ns > state->start_ns) {
        if (strand->life == UNBORN && strand->main->life == ALIVE)
            bring_to_life(study, strand, state->start_ns);
        if (!stack_enter(&strand->regions, &study->regions, study_region_of(study, state),
                         state->end_ns))
            fail_memory(study->error);
        note_regions(study, strand);
    }
}

static void count_size(struct study *study, const mpelog_record *message) {
    uint64_t bytes = (uint64_t)time_max(message->bytes, 0);
    struct size_class *class = &study->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0];
    class->messages++;
    class->bytes += bytes;
}

/* The end of the call that may have waited for the receiver, or else the start of the message. */
static inline int64_t end_of_send(const struct study *study, const struct strand *sender,
                                  const mpelog_record *message) {
    const struct role *role = &study->roles[message->name];
    if (message->fields & MPELOG_HAS_COMPLETED && !role->is_buffered_send)
        return message->completed_ns;
    bool blocks = role->is_blocking_send && sender->call.is_open &&
                  sender->call.start_ns == message->start_ns;
    return blocks ? sender->call.end_ns : message->start_ns;
}

static void await_posting(struct study *study, struct strand *sender, struct strand *receiver,
                          const mpelog_record *message, int64_t due_ns) {
    agenda *postings = &receiver->main->postings;
    while (UNLIKELY(postings->count && postings->items[0].at_ns < message->start_ns))
        need_free(study, agenda_take(postings));
    struct need *need = need_new(study, NEEDS_RECEIVER);
    if (!need)
        return;
    need->posting.sender = sender;
    need->posting.due_ns = due_ns;
    agenda_add(study, postings, message->posted_ns, need);
}

static inline void take_message(struct study *study, struct strand *sender,
                                const mpelog_record *message) {
    int64_t now_ns = message->start_ns;
    bool is_inside = now_ns == clipped(study, now_ns);
    if (is_inside && sender->main->is_selected && !is_unmatched_receive(message))
        count_size(study, message);
    /* An arrow that was logged by hand is not MPI's doing. */
    if (study->roles[message->name].kind != CALL && !(message->flags & MPELOG_UNMATCHED))
        return;
    struct strand *receiver = study_strand(study, message->peer, message->peer_thread);
    if (!receiver || message->flags & (MPELOG_UNMATCHED | MPELOG_AMBIGUOUS | MPELOG_OPEN)) {
        study->doubts.unpaired_messages += is_inside;
        return;
    }
    study->last_progress_ns = time_max(study->last_progress_ns, message->end_ns);
    if (!sender->call.is_open || now_ns > sender->call.end_ns)
        move_to(study, sender, now_ns);
    drop_overdue(study, receiver, now_ns);
    struct need *need = need_new(study, NEEDS_SENDER);
    if (!need)
        return;
    bool has_posting = message->fields & MPELOG_HAS_POSTED;
    need->partner = strand_moment(study, sender, now_ns);
    need->message.posted_ns = has_posting ? message->posted_ns : message->end_ns;
    need->message.comm = message->comm;
    need->message.tag = message->tag;
    agenda_add(study, &receiver->needs, message->end_ns, need);
    if (!has_posting)
        return;
    int64_t sent_ns = end_of_send(study, sender, message);
    if (message->posted_ns > now_ns && message->posted_ns < sent_ns)
        await_posting(study, sender, receiver, message, sent_ns);
    if (message->end_ns > now_ns + LEAST_PRESUMED_NS)
        progress_watch_message(study, sender, receiver, message, sent_ns);
}

static inline void take_record(struct study *study, const mpelog_record *record) {
    struct strand *strand = study_strand(study, record->rank, record->thread);
    if (record->kind == MPELOG_MESSAGE) {
        if (strand)
            take_message(study, strand, record);
        else
            study->doubts.unpaired_messages++;
        return;
    }
    if (!strand || strand->life == FINISHED)
        return;
    if (UNLIKELY(strand->main->life == UNBORN) && !strand->main->has_init)
        bring_to_life(study, strand->main, record->start_ns);
    int64_t end_ns = record->flags & MPELOG_OPEN ? record->start_ns : record->end_ns;
    strand->last_end_ns = time_max(strand->last_end_ns, end_ns);
    const struct role *role = &study->roles[record->name];
    if (role->is_users || (role->kind != IGNORED && !role->is_poll && !role->is_aside))
        study->last_progress_ns = time_max(study->last_progress_ns, end_ns);
    if (role->is_users && is_counted(study, strand, record))
        strand->main->tracing_ns += (record->kind == MPELOG_STATE ? 2 : 1) * TRACER_NS_A_MARK;
    if (record->kind == MPELOG_STATE)
        take_state(study, strand, record);
    else if (record->kind == MPELOG_EVENT && role->is_persistent)
        meeting_join(study, strand, record);
}

void follow_strands(struct study *study) {
    double records = (double)mpelog_run_of(study->log)->records + 1;
    mpelog_query *query = mpelog_query_open(study->log);
    uint64_t count = 0;
    for (const mpelog_record *record; (record = mpelog_query_next(query));) {
        take_record(study, record);
        if (++count % RECORDS_BETWEEN_REPORTS == 0 &&
            !study_goes_on(study, SHARE_OF_FIRST_PASS * (double)count / records))
            break;
    }
    mpelog_query_close(query);
    if (study_goes_on(study, SHARE_OF_FIRST_PASS))
        end_run(study);
}
