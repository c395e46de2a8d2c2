/* A rank that finishes settles its pending receives itself. For a log that was cut short they are
 * found here: each may have taken a message, and so keeps its place in the order of its channel. */
#include "clog/awaited.h"
#include "merge/scan/walk.h"
#include "slog/tables/table.h"

struct posting {
    bool is_settled; /* by a thread that was walked before the one that posted it */
    mpelog_pending row;
    uint64_t serial, tick, comm_identity;
    int64_t lane_and_tag;
    bool is_hidden;
};

struct tracker {
    struct job *job;
    struct slog_table *table; /* if set, rows are written in place of lost receives */
    struct rank_log *log;
    uint32_t thread;
    struct map postings;     /* of this rank, by clog_operation */
    struct map operations;   /* the rows of those that are no messages, likewise */
    struct map waiters;      /* the thread that waits for an operation */
    struct map partly_known; /* the threads that also wait for others */
    int32_t listed_waiter;
};

static int32_t waiter_of(const struct tracker *tracker, uint64_t serial) {
    const int32_t *waiter = map_find(&tracker->waiters, clog_operation(tracker->thread, serial));
    return waiter ? *waiter : -1;
}

static mpelog_pending row_of(const struct tracker *tracker, enum mpelog_pending_kind kind,
                             const mpelog_record *record, const struct last_call *call) {
    return (mpelog_pending){.rank = tracker->log->rank,
                            .thread = tracker->thread,
                            .name = record->name,
                            .kind = kind,
                            .waiter = (int32_t)tracker->thread,
                            .peer = record->peer,
                            .tag = record->tag,
                            .comm = record->fields & MPELOG_HAS_COMM ? record->comm : -1,
                            .bytes = record->bytes,
                            .start_ns = call->start.ns};
}

static void note_send(void *context, const struct meaning *send, uint64_t serial,
                      const struct last_call *call, uint32_t doubts) {
    (void)doubts;
    struct tracker *tracker = context;
    /* Until it is received, such a send has no record, just as if logging had been paused. */
    tracker->log->was_paused |= call->is_hidden;
    mpelog_pending row = row_of(tracker, MPELOG_PENDING_SEND, &send->record, call);
    row.waiter = waiter_of(tracker, serial);
    /* The request of MPI_Isendrecv is listed as its receive, which has the next serial. */
    if (row.waiter < 0 && (send->traits & CLOG_ALSO_RECEIVES))
        row.waiter = waiter_of(tracker, serial + 1);
    if (tracker->table && row.waiter >= 0)
        slog_table_add(tracker->table, &row);
}

static void note_operation(struct tracker *tracker, const struct meaning *meaning, uint64_t serial,
                           const struct last_call *call) {
    mpelog_pending *row = map_insert(&tracker->operations, clog_operation(tracker->thread, serial));
    if (!row) {
        fail_memory(&tracker->job->worker.error);
        return;
    }
    *row = row_of(tracker, MPELOG_PENDING_OPERATION, &meaning->record, call);
    row->waiter = waiter_of(tracker, serial);
}

/* Returns NULL if this is the second half of an operation, which is then forgotten. */
static struct posting *first_half(struct tracker *tracker, uint32_t thread, uint64_t serial) {
    struct posting *posting = map_find(&tracker->postings, clog_operation(thread, serial));
    if (posting) {
        map_remove(&tracker->postings, posting);
        return NULL;
    }
    posting = map_insert(&tracker->postings, clog_operation(thread, serial));
    if (!posting)
        fail_memory(&tracker->job->worker.error);
    return posting;
}

static void note_post(void *context, const struct meaning *meaning, uint64_t serial,
                      const struct last_call *call) {
    struct tracker *tracker = context;
    if (!(meaning->traits & CLOG_POSTS)) {
        if (tracker->table)
            note_operation(tracker, meaning, serial, call);
        return;
    }
    struct posting *posting = first_half(tracker, tracker->thread, serial);
    if (!posting)
        return;
    *posting =
        (struct posting){.row = row_of(tracker, MPELOG_PENDING_RECEIVE, &meaning->record, call),
                         .serial = serial,
                         .tick = call->start.tick,
                         .comm_identity = meaning->comm_identity,
                         .lane_and_tag = meaning->lane_and_tag,
                         .is_hidden = call->is_hidden};
    posting->row.waiter = waiter_of(tracker, serial);
}

static void note_settlement(void *context, const struct settlement *settlement,
                            const struct last_call *call, uint32_t doubts) {
    (void)call, (void)doubts;
    struct tracker *tracker = context;
    mpelog_pending *operation =
        map_find(&tracker->operations, clog_operation(settlement->thread, settlement->serial));
    if (operation)
        map_remove(&tracker->operations, operation);
    if (!settlement->meaning || !(settlement->meaning->traits & CLOG_POSTS))
        return;
    struct posting *posting = first_half(tracker, settlement->thread, settlement->serial);
    if (posting)
        posting->is_settled = true;
}

static void lose_receive(struct tracker *tracker, const struct posting *posting) {
    struct job *job = tracker->job;
    const mpelog_pending *row = &posting->row;
    if (row->peer == MPELOG_ANY || row->tag == MPELOG_ANY) {
        if (!add_blind_receive(tracker->log, blind_key(posting->comm_identity, row->peer, row->tag),
                               (int64_t)posting->tick))
            fail_memory(&job->worker.error);
    } else if (row->peer >= 0 && row->peer < job->ranks) {
        /* Its time is a tick as yet, since the clock may still be corrected. */
        int64_t words[RECEIVE_WORDS] = {[END_SENDER] = row->peer,
                                        [END_RECEIVER] = row->rank,
                                        [END_COMM] = row->comm,
                                        [END_LANE_AND_TAG] = posting->lane_and_tag,
                                        [END_POSTED] = (int64_t)posting->tick,
                                        [END_THREAD] = row->thread,
                                        [END_SERIAL] = (int64_t)(posting->serial * 2 + 1),
                                        [END_TRAITS] =
                                            MPELOG_OPEN | (posting->is_hidden ? END_IS_HIDDEN : 0),
                                        [RECEIVE_THREAD] = row->thread};
        items_put(&job->lost_receives, words, NO_BLOB);
    }
}

static void end_rank(struct tracker *tracker) {
    size_t position = 0;
    for (const struct posting *posting;
         (posting = map_next(&tracker->postings, &position, NULL));) {
        if (!posting->is_settled && !tracker->table)
            lose_receive(tracker, posting);
        else if (!posting->is_settled && !tracker->log->is_finished)
            slog_table_add(tracker->table, &posting->row);
    }
    position = 0;
    for (const mpelog_pending *row; (row = map_next(&tracker->operations, &position, NULL));)
        if (!tracker->log->is_finished)
            slog_table_add(tracker->table, row);
    map_free(&tracker->postings);
    map_free(&tracker->operations);
    map_free(&tracker->partly_known);
    map_free(&tracker->waiters);
}

static const struct clog_slot *waiting_slot(const struct tracker *tracker, uint32_t thread,
                                            bool *exists) {
    const struct timeline *timeline =
        map_find(&tracker->job->timelines, timeline_key(tracker->log->rank, thread));
    *exists = timeline;
    return timeline ? timeline->waiting : NULL;
}

static void note_waiter(void *context, uint64_t operation) {
    struct tracker *tracker = context;
    int32_t *waiter = map_insert(&tracker->waiters, operation);
    if (waiter)
        *waiter = tracker->listed_waiter;
    else
        fail_memory(&tracker->job->worker.error);
}

static void find_waiters(struct tracker *tracker) {
    bool exists = true;
    for (uint32_t thread = 0; exists; thread++) {
        const struct clog_slot *slot = waiting_slot(tracker, thread, &exists);
        tracker->listed_waiter = (int32_t)thread;
        if (slot && (slot->call.what & CLOG_AWAITS) &&
            !clog_visit_awaited(tracker->log->directory, slot, note_waiter, tracker) &&
            !map_insert(&tracker->partly_known, thread))
            fail_memory(&tracker->job->worker.error);
    }
}

static void start_timeline(void *context, struct rank_log *log, uint32_t thread) {
    struct tracker *tracker = context;
    if (log != tracker->log) {
        end_rank(tracker);
        tracker->log = log;
        if (tracker->table)
            find_waiters(tracker);
    }
    tracker->thread = thread;
}

static void note_hidden_call(void *context, const struct meaning *meaning,
                             const struct last_call *call) {
    struct tracker *tracker = context;
    mpelog_pending row = row_of(tracker, MPELOG_PENDING_CALL, &meaning->record, call);
    row.peer = meaning->traits & CLOG_PEER ? row.peer : MPELOG_PROC_NULL;
    if (tracker->table)
        slog_table_add(tracker->table, &row);
}

static void end_timeline(void *context, const struct last_call *in_progress) {
    struct tracker *tracker = context;
    bool exists;
    const struct clog_slot *slot = waiting_slot(tracker, tracker->thread, &exists);
    if (!tracker->table || !in_progress || !slot)
        return;
    mpelog_pending row = row_of(tracker, MPELOG_PENDING_UNKNOWN,
                                &(mpelog_record){.name = in_progress->name}, in_progress);
    if (slot->call.what & CLOG_ALSO_RECEIVES) {
        struct clog_signature source = {.where = slot->call_source};
        row.kind = MPELOG_PENDING_RECEIVE;
        row.peer = clog_peer(&source);
        row.tag = clog_tag(&source);
        row.comm = comms_id(&tracker->job->comms, slot->call.comm);
    }
    if (row.kind == MPELOG_PENDING_RECEIVE || map_find(&tracker->partly_known, tracker->thread))
        slog_table_add(tracker->table, &row);
}

static bool has_log_cut_short(const struct job *job) {
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        if (is_cut_short(log))
            return true;
    return false;
}

static void track(struct job *job, struct slog_table *table) {
    static const struct walk_visitor visitor = {.stage = "finding pending requests",
                                                .skips_whole_logs = true,
                                                .start_timeline = start_timeline,
                                                .hidden_call = note_hidden_call,
                                                .end_timeline = end_timeline,
                                                .send = note_send,
                                                .post = note_post,
                                                .settle = note_settlement};
    struct tracker tracker = {.job = job,
                              .table = table,
                              .postings = MAP_OF(struct posting),
                              .operations = MAP_OF(mpelog_pending),
                              .waiters = MAP_OF(int32_t),
                              .partly_known = MAP_OF(bool)};
    walk_logs(job, &visitor, &tracker);
    end_rank(&tracker);
}

void find_pending(struct job *job) {
    if (has_log_cut_short(job))
        track(job, NULL);
}

void add_pending_receives(struct job *job) {
    struct item_reader reader = items_read(&job->lost_receives);
    for (const struct item *item; (item = items_next(&reader));) {
        int64_t words[RECEIVE_WORDS];
        memcpy(words, item->words, sizeof words);
        const struct rank_log *log = job_log(job, (int32_t)words[END_RECEIVER]);
        words[END_POSTED] = stamp_of(log, (uint64_t)words[END_POSTED], (size_t[2]){0}).ns;
        words[END_DELAY] = time_max(0, log->last_ns - words[END_POSTED]);
        router_add(&job->receives, words, NO_BLOB);
    }
    items_close(&reader);
}

void write_pending(struct job *job) {
    struct slog_table *table =
        has_log_cut_short(job) ? slog_table_new(SLOG_TABLE_PENDING, job->sink, &job->worker.error)
                               : NULL;
    if (table)
        track(job, table);
    slog_table_finish(table);
}
