/* Stage 5: walks the logs again, and completes each record with what the earlier stages found. */
#include "merge/emit/pool.h"
#include "merge/scan/walk.h"
#include "model/rules.h"
#include "slog/tables/table.h"

#include <stdlib.h>

struct emitter {
    struct job *job;
    struct slog_framer *framer;
    struct slog_table *threads;
    struct pool pool;
    const struct item *result; /* the next that is not used yet */

    int64_t timeline;
    bool is_heavy;
    int64_t open_end_ns, last_start_ns;
    int32_t rank;
    /* Of the rank's threads. They are kept to its end, as one thread may log the samples of
     * another. */
    ARRAY_OF(mpelog_thread) rows;
    struct map row_numbers; /* plus one, by thread */
    mpelog_thread *row, spare_row;
};

/* Results are asked for in rising order. One lasts until the next is asked for. */
static inline const struct item *find_result(struct emitter *emitter, uint64_t serial,
                                             int outcome) {
    int64_t key[] = {emitter->timeline, (int64_t)(serial * OUTCOMES + (unsigned)outcome)};
    int order = 1;
    while (emitter->result && (order = compare_words(emitter->result->words, key, 2)) < 0)
        emitter->result = sorter_next(&emitter->job->results);
    return order == 0 ? emitter->result : NULL;
}

static inline void count_record(struct job *job, const mpelog_record *record) {
    job->kind_counts[record->kind]++;
    slog_summary_add(job->summary, record);
}

static mpelog_thread *row_of(struct emitter *emitter, uint32_t thread) {
    const struct timeline *timeline =
        map_find(&emitter->job->timelines, timeline_key(emitter->rank, thread));
    mpelog_thread row = {.rank = emitter->rank,
                         .thread = thread,
                         .system_id = timeline->system_id,
                         .is_alive = timeline->is_alive && timeline->system_id != 0};
    uint32_t *number = map_insert(&emitter->row_numbers, thread);
    if (number && !*number && ARRAY_PUSH(emitter->rows, row))
        *number = (uint32_t)emitter->rows.count;
    if (number && *number)
        return &emitter->rows.items[*number - 1];
    fail_memory(&emitter->job->worker.error);
    return &emitter->spare_row;
}

static inline void count_in_thread(mpelog_thread *row, const mpelog_record *record) {
    if (row->records++ == 0 || record->start_ns < row->start_ns)
        row->start_ns = record->start_ns;
    int64_t own_end = record->kind == MPELOG_MESSAGE ? record->start_ns : record->end_ns;
    if (own_end > row->end_ns)
        row->end_ns = own_end;
}

__attribute__((noinline)) static void put_sample(struct emitter *emitter,
                                                 const mpelog_record *sample) {
    count_in_thread(row_of(emitter, sample->thread), sample);
    emitter->row = row_of(emitter, (uint32_t)emitter->timeline);
    count_record(emitter->job, sample);
    pool_add(&emitter->pool, sample);
}

static inline void put_record(struct emitter *emitter, const mpelog_record *record) {
    count_in_thread(emitter->row, record);
    count_record(emitter->job, record);
    /* What a call has started is logged after the calls inside it, and in any order of kinds. */
    bool is_in_order =
        record->start_ns > emitter->last_start_ns ||
        (record->start_ns == emitter->last_start_ns && record->kind >= MPELOG_MESSAGE);
    if (emitter->is_heavy && is_in_order) {
        emitter->last_start_ns = record->start_ns;
        slog_framer_add(emitter->framer, record);
    } else {
        pool_add(&emitter->pool, record);
    }
}

static inline void add_completion(struct emitter *emitter, mpelog_record *record, uint64_t serial) {
    const struct item *completion = find_result(emitter, serial, OUTCOME_COMPLETED);
    if (completion && completion->words[RESULT_TIME] >= record->start_ns) {
        record->fields |= MPELOG_HAS_COMPLETED;
        record->completed_ns = completion->words[RESULT_TIME];
    }
}

static void emit_whole(void *context, mpelog_record *record, uint64_t serial) {
    if (UNLIKELY(is_sample(record))) {
        put_sample(context, record);
    } else if (serial == NO_SERIAL) {
        put_record(context, record);
    } else {
        mpelog_record completed = *record;
        add_completion(context, &completed, serial);
        put_record(context, &completed);
    }
}

static void emit_begun(void *context, mpelog_record *state, uint64_t serial) {
    struct emitter *emitter = context;
    const struct item *ending = find_result(emitter, serial, OUTCOME_ENDED);
    if (!ending) {
        state->end_ns = emitter->open_end_ns;
        state->flags |= MPELOG_OPEN;
        emitter->job->warnings[WARN_OPEN_STATES]++;
    } else {
        uint32_t fields = (uint32_t)(ending->words[RESULT_TRAITS] >> 32);
        state->end_ns = ending->words[RESULT_TIME];
        state->flags |= (uint32_t)ending->words[RESULT_TRAITS];
        state->fields |= fields;
        *(fields & MPELOG_HAS_BYTES ? &state->bytes : &state->end_value) =
            ending->words[RESULT_DETAIL];
        if (ending->blob.size > 0)
            state->end_text = ending->blob.data;
        else
            add_completion(emitter, state, serial);
    }
    put_record(emitter, state);
}

static void apply_match(struct job *job, mpelog_record *message, const int64_t *match) {
    message->flags |= (uint32_t)match[RESULT_TRAITS];
    message->fields |= MPELOG_HAS_POSTED | MPELOG_HAS_PEER_THREAD;
    message->end_ns = match[RESULT_TIME];
    message->posted_ns = match[RESULT_TIME] - match[RESULT_DETAIL];
    message->peer_thread = (uint32_t)match[RESULT_THREAD];
    job->warnings[WARN_AMBIGUOUS_MESSAGES] += (message->flags & MPELOG_AMBIGUOUS) != 0;
    job->warnings[WARN_OPEN_MESSAGES] += (message->flags & MPELOG_OPEN) != 0;
    if (message->end_ns >= message->start_ns)
        return;
    if (message->flags & MPELOG_OPEN) {
        message->end_ns = message->start_ns;
    } else if (!(message->flags & MPELOG_AMBIGUOUS)) {
        message->end_ns = message->start_ns;
        message->flags |= MPELOG_REPAIRED;
        job->warnings[WARN_CLAMPED_MESSAGES]++;
    }
}

static void emit_send(void *context, const struct meaning *send, uint64_t serial,
                      const struct last_call *call, uint32_t doubts) {
    (void)doubts;
    struct emitter *emitter = context;
    mpelog_record message = send->record;
    message.kind = MPELOG_MESSAGE;
    drop_site(&message);
    message.name = call->name;
    message.start_ns = message.end_ns = call->start.ns;
    message.depth = 0;
    message.flags = repair_flag(call->start);
    add_completion(emitter, &message, serial);
    const struct item *match = find_result(emitter, serial, OUTCOME_MATCHED);
    if (match ? match->words[RESULT_TRAITS] & END_IS_WITHDRAWN : call->is_hidden)
        return;
    if (match) {
        apply_match(emitter->job, &message, match->words);
    } else {
        message.flags |= MPELOG_UNMATCHED;
        emitter->job->warnings[WARN_UNMATCHED_SENDS]++;
    }
    put_record(emitter, &message);
}

static void end_rank(struct emitter *emitter) {
    slog_summary_flush(emitter->job->summary, emitter->job->first_rank, emitter->rank);
    for (size_t index = 0; index < emitter->rows.count; index++) {
        if (emitter->rows.items[index].records > 0) {
            slog_table_add(emitter->threads, &emitter->rows.items[index]);
            emitter->job->thread_count++;
        }
    }
    emitter->rows.count = 0;
    map_free(&emitter->row_numbers);
}

static void start_timeline(void *context, struct rank_log *log, uint32_t thread) {
    struct emitter *emitter = context;
    struct job *job = emitter->job;
    if (log->rank != emitter->rank)
        end_rank(emitter);
    emitter->rank = log->rank;
    emitter->timeline = timeline_word(log->rank, thread);
    const struct timeline *timeline = map_find(&job->timelines, (uint64_t)emitter->timeline);
    emitter->is_heavy = timeline->log_bytes >= emitter->pool.heavy_bytes;
    emitter->last_start_ns = -1;
    emitter->open_end_ns = log->open_end_ns;
    emitter->row = row_of(emitter, thread);
}

static void end_timeline(void *context, const struct last_call *in_progress) {
    (void)in_progress;
    struct emitter *emitter = context;
    if (emitter->is_heavy)
        slog_framer_end_tile(emitter->framer);
}

static void emit_unmatched_receives(struct emitter *emitter) {
    struct job *job = emitter->job;
    struct item_reader reader = items_drain(&job->unmatched_receives);
    for (const struct item *item; (item = items_next(&reader));) {
        const int64_t *receive = item->words;
        if (receive[END_TRAITS] & (END_IS_HIDDEN | MPELOG_OPEN))
            continue;
        bool has_comm = receive[END_COMM] >= 0;
        mpelog_record message = {
            .start_ns = receive[END_POSTED] + receive[END_DELAY],
            .end_ns = receive[END_POSTED] + receive[END_DELAY],
            .rank = (int32_t)receive[END_SENDER],
            .kind = MPELOG_MESSAGE,
            .name = names_use(&job->names, NAME_UNKNOWN),
            .flags = MPELOG_UNMATCHED | (receive[END_TRAITS] & (MPELOG_REPAIRED | MPELOG_FAILED)),
            .fields = MPELOG_HAS_PEER | MPELOG_HAS_TAG | MPELOG_HAS_BYTES | MPELOG_HAS_POSTED |
                      MPELOG_HAS_PEER_THREAD | (has_comm ? MPELOG_HAS_COMM : 0),
            .peer = (int32_t)receive[END_RECEIVER],
            .tag = (int32_t)receive[END_LANE_AND_TAG],
            .peer_thread = (uint32_t)receive[RECEIVE_THREAD],
            .comm = has_comm ? receive[END_COMM] : 0,
            .bytes = receive[RECEIVE_BYTES],
            .calls = 1,
            .posted_ns = receive[END_POSTED],
            .text = "",
            .end_text = ""};
        job->warnings[WARN_UNMATCHED_RECEIVES]++;
        count_record(job, &message);
        pool_add(&emitter->pool, &message);
    }
    items_close(&reader);
}

static int64_t now_on_common_clock(const struct job *job, const struct rank_log *log) {
    int64_t own_ns = wrapping_subtract(job->read_at_realtime_ns, log->realtime_offset_ns);
    return wrapping_subtract(own_ns, wrapping_add(log->clock.offset_ns, job->origin_ns));
}

/* What never ended lasts until its rank finished or, if that did not, as long as the run. A run
 * that still goes on lasts until now. */
static void find_ends(struct job *job) {
    struct rank_log *logs_end = job->logs + job->rank_count;
    for (struct rank_log *log = job->logs; log < logs_end; log++) {
        int64_t now_ns = log->is_running ? now_on_common_clock(job, log) : 0;
        job->end_ns = time_max(job->end_ns,
                               time_max(log->last_ns + 1, time_within_limit(now_ns) ? now_ns : 0));
    }
    tree_combine(&job->worker, everyone(&job->worker), &job->end_ns, sizeof job->end_ns,
                 combine_maxima);
    for (struct rank_log *log = job->logs; log < logs_end; log++)
        log->open_end_ns = log->is_finished ? log->last_ns + 1 : job->end_ns;
}

void emit_records(struct job *job) {
    static const struct walk_visitor visitor = {.stage = "writing frames",
                                                .counts_warnings = true,
                                                .start_timeline = start_timeline,
                                                .end_timeline = end_timeline,
                                                .record = emit_whole,
                                                .begin = emit_begun,
                                                .send = emit_send};
    struct error *error = &job->worker.error;
    uint32_t frame_records =
        job->request->frame_records ? job->request->frame_records : SLOG_FRAME_RECORDS;
    find_ends(job);
    int64_t records = (int64_t)job->walked_records;
    tree_combine(&job->worker, everyone(&job->worker), &records, sizeof records, combine_sums);
    struct slog_preview_plan preview = {
        .ranks = job->ranks, .end_ns = job->end_ns, .records = (uint64_t)records};
    job->summary = slog_summary_new(&preview, job->sink, error);
    for (size_t index = 0; job->summary && index < job->names.list.count; index++) {
        const struct name *name = &job->names.list.items[index];
        if (name->is_used)
            slog_summary_describe(job->summary,
                                  &(mpelog_name){name->id, name->family, name->text, ""});
    }
    sorter_finish(&job->results);
    struct emitter emitter = {.job = job,
                              .framer = slog_framer_new(job->sink, frame_records, error),
                              .threads = slog_table_new(SLOG_TABLE_THREAD, job->sink, error),
                              .result = sorter_next(&job->results),
                              .rank = job->first_rank,
                              .row_numbers = MAP_OF(uint32_t)};
    pool_start(&emitter.pool, job, frame_records);
    if (!error->failed) {
        walk_logs(job, &visitor, &emitter);
        emit_unmatched_receives(&emitter);
        end_rank(&emitter);
    }
    free(emitter.rows.items);
    sorter_free(&job->results);
    slog_table_finish(emitter.threads);
    pool_write(&emitter.pool, emitter.framer);
    slog_framer_free(emitter.framer);
}
