/* Checks each record on its own, against its thread, and against the record before it. */
#include "analysis/checker.h"

#include <inttypes.h>

static void record_problem(struct checker *checker, const mpelog_record *record,
                           const char *fault) {
    check_problem(checker, "the %s %.60s of thread %d.%u at %" PRId64 " ns %s",
                  mpelog_kind_word(record->kind), mpelog_name_at(checker->log, record->name)->text,
                  record->rank, record->thread, record->start_ns, fault);
}

/* It is filed under its sender, whose thread did not produce it. */
static bool is_unmatched_receive(const mpelog_record *record) {
    return record->kind == MPELOG_MESSAGE && record->flags & MPELOG_UNMATCHED &&
           record->fields & MPELOG_HAS_POSTED;
}

static const char *message_fault(const mpelog_record *record) {
    if (!(record->fields & MPELOG_HAS_PEER))
        return "has no receiver";
    if (record->depth != 0)
        return "has a depth";
    if (record->flags & MPELOG_UNMATCHED)
        return record->end_ns != record->start_ns ? "is unmatched but has a length" : NULL;
    if (record->end_ns < record->start_ns && !(record->flags & MPELOG_AMBIGUOUS))
        return "ends before it starts";
    if (record->fields & MPELOG_HAS_POSTED && record->posted_ns > record->end_ns)
        return "ends before its receive was posted";
    return NULL;
}

static const char *own_fault(const struct checker *checker, const mpelog_record *record) {
    const mpelog_run *run = mpelog_run_of(checker->log);
    if (record_earliest(record) < run->start_ns || record_latest(record) > run->end_ns)
        return "lies outside the run";
    if (record->calls == 0)
        return "stands for no call";
    if (record->peer < MPELOG_OUTSIDE || record->peer >= run->ranks)
        return "has a peer that is no rank";
    if (record->fields & MPELOG_HAS_COMM && !map_find(&checker->comms, (uint64_t)record->comm))
        return "has a communicator with no row";
    if (record->fields & MPELOG_HAS_COMPLETED && record->completed_ns < record->start_ns &&
        !is_unmatched_receive(record))
        return "was completed before it started";
    if (record->flags & MPELOG_OPEN && record->kind != MPELOG_STATE &&
        record->kind != MPELOG_MESSAGE)
        return "is open but is no state or message";
    if (record->kind == MPELOG_MESSAGE)
        return message_fault(record);
    if (record->end_ns < record->start_ns)
        return "ends before it starts";
    if (record->kind != MPELOG_STATE && record->end_ns != record->start_ns)
        return "has a length";
    if (record->inside_ns < 0 || record->inside_ns > record->end_ns - record->start_ns)
        return "has more time inside its polls than its length";
    return NULL;
}

/* A state that starts or ends at the very same time may count as open or not. */
static bool check_depth(struct checker *checker, struct checked_thread *thread,
                        const mpelog_record *record) {
    size_t surely_open = 0, maybe_open = 0;
    for (size_t index = 0; index < thread->open.count; index++) {
        struct interval state = thread->open.items[index];
        surely_open += state.start_ns < record->start_ns && state.end_ns > record->start_ns;
        if (state.end_ns >= record->start_ns)
            thread->open.items[maybe_open++] = state;
    }
    thread->open.count = maybe_open;
    if (record->depth < surely_open || record->depth > maybe_open)
        record_problem(checker, record, "has a depth unlike the number of states open around it");
    /* A flood of states with no length at one instant must not fill the memory. */
    if (record->kind != MPELOG_STATE ||
        (maybe_open > LIMIT_DEPTH && record->end_ns <= record->start_ns))
        return true;
    return ARRAY_PUSH(thread->open, (struct interval){record->start_ns, record->end_ns}) ||
           fail_memory(checker->error);
}

static bool check_in_thread(struct checker *checker, const mpelog_record *record) {
    struct checked_thread *thread =
        map_find(&checker->threads, timeline_key(record->rank, record->thread));
    if (!thread) {
        record_problem(checker, record, "belongs to no row of the thread table");
        return true;
    }
    thread->records++;
    int64_t own_end = record->kind == MPELOG_MESSAGE ? record->start_ns : record->end_ns;
    /* An open state runs on to the end of its rank, maybe past that of its thread. */
    if (record->start_ns < thread->row.start_ns ||
        (record->flags & MPELOG_OPEN ? record->start_ns : own_end) > thread->row.end_ns)
        record_problem(checker, record, "lies outside the life of its thread");
    struct checked_rank *rank = map_find(&checker->ranks, (uint64_t)record->rank);
    if (rank) {
        rank->latest_ns = time_max(rank->latest_ns, own_end);
        if (record->flags & MPELOG_OPEN && record->kind == MPELOG_STATE)
            rank->earliest_open_end_ns = time_min(rank->earliest_open_end_ns, record->end_ns);
    }
    return (record->kind != MPELOG_STATE && record->kind != MPELOG_EVENT) ||
           check_depth(checker, thread, record);
}

static void count(struct checker *checker, const mpelog_record *record) {
    checker->report->records++;
    checker->kinds[record->kind]++;
    if (record->kind == MPELOG_STATE && record->flags & MPELOG_OPEN)
        checker->warnings[OPEN_STATES]++;
    if (record->kind == MPELOG_EVENT && record->flags & MPELOG_UNMATCHED)
        checker->warnings[UNMATCHED_ENDS]++;
    if (record->kind == MPELOG_MESSAGE && record->flags & MPELOG_UNMATCHED)
        checker->warnings[is_unmatched_receive(record) ? UNMATCHED_RECEIVES : UNMATCHED_SENDS]++;
    if (record->kind == MPELOG_MESSAGE && record->flags & MPELOG_AMBIGUOUS)
        checker->warnings[AMBIGUOUS_MESSAGES]++;
}

bool check_records(struct checker *checker) {
    mpelog_query *query = mpelog_query_open(checker->log);
    mpelog_record previous = {.start_ns = INT64_MIN};
    for (const mpelog_record *record; (record = mpelog_query_next(query)); previous = *record) {
        const char *fault = own_fault(checker, record);
        if (fault)
            record_problem(checker, record, fault);
        if (record_compare(&previous, record) > 0)
            record_problem(checker, record, "is out of order");
        count(checker, record);
        if (!tally_add(&checker->tally, record) ||
            (!is_unmatched_receive(record) && !check_in_thread(checker, record)))
            break;
    }
    mpelog_query_close(query);
    tally_finish(&checker->tally);
    return check_goes_on(checker);
}
