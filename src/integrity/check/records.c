/* Checks each record on its own, against its thread, and against the record before it. */
#include "integrity/check/checker.h"

#include <inttypes.h>
#include <stdlib.h>

static void record_problem(struct checker *checker, const mpelog_record *record,
                           const char *fault) {
    check_problem(checker, "the %s %.60s of thread %d.%u at %" PRId64 " ns %s",
                  mpelog_kind_word(record->kind), mpelog_name_at(checker->log, record->name)->text,
                  record->rank, record->thread, record->start_ns, fault);
}

static const char *own_fault(const struct checker *checker, const mpelog_record *record) {
    if (record->fields & MPELOG_HAS_COMM && !map_find(&checker->comms, (uint64_t)record->comm))
        return "has a communicator with no row";
    return record_fault(mpelog_run_of(checker->log), record);
}

static bool check_in_thread(struct checker *checker, const mpelog_record *record) {
    struct checked_thread *thread =
        map_find(&checker->threads, timeline_key(record->rank, record->thread));
    if (!thread) {
        record_problem(checker, record, "belongs to no row of the thread table");
        return true;
    }
    thread->records++;
    int64_t own_end = record_own_end(record);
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
    if (!has_depth(record))
        return true;
    if (nesting_depth(&thread->nesting, record) != record->depth)
        record_problem(checker, record, "has a depth unlike the number of states open around it");
    return nesting_add(&thread->nesting, record) || fail_memory(checker->error);
}

static void count(struct checker *checker, const mpelog_record *record) {
    checker->report->records++;
    checker->kinds[record->kind]++;
    count_warnings(checker->warnings, record);
    if (!transfers_add_call(&checker->transfers, record, checker->transfer_ways[record->name]))
        fail_memory(checker->error);
    if (!is_sample(record))
        return;
    uint64_t *samples = allocated(
        map_insert(&checker->samples, rank_name_key(record->rank, record->name)), checker->error);
    if (samples)
        ++*samples;
}

bool check_records(struct checker *checker) {
    uint32_t names = mpelog_name_count(checker->log);
    checker->transfer_ways = malloc(names + 1U);
    if (!checker->transfer_ways)
        return fail_memory(checker->error);
    for (uint32_t id = 0; id < names; id++)
        checker->transfer_ways[id] = (uint8_t)transfer_way_of(mpelog_name_at(checker->log, id));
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
