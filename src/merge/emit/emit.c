#include "merge/emit/emit.h"

#include "merge/emit/shared_tiles.h"
#include "merge/scan/walk.h"
#include "model/rules.h"
#include "slog/tables/table.h"

#include <stdlib.h>

struct emitter {
    struct worker *worker;
    const struct rank_logs *logs;
    struct sorter *outcomes;
    int64_t *warnings;
    struct emitted emitted;
    struct slog_framer *framer;
    struct slog_table *threads;
    struct shared_tiles tiles;
    const struct item *outcome; /* the next that is not used yet */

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

/* Outcomes are asked for in rising order. One lasts until the next is asked for. */
static inline const struct item *find_outcome(struct emitter *emitter, uint64_t serial,
                                              enum outcome_kind kind) {
    int64_t key[] = {emitter->timeline, outcome_key(serial, kind)};
    int order = 1;
    while (emitter->outcome && (order = compare_words(emitter->outcome->words, key, 2)) < 0)
        emitter->outcome = sorter_next(emitter->outcomes);
    return order == 0 ? emitter->outcome : NULL;
}

static inline void count_record(struct emitter *emitter, const mpelog_record *record) {
    emitter->emitted.kind_counts[record->kind]++;
    slog_summary_add(emitter->emitted.summary, record);
}

static mpelog_thread *row_of(struct emitter *emitter, uint32_t thread) {
    const struct timeline *timeline =
        map_find(&emitter->logs->timelines, timeline_key(emitter->rank, thread));
    mpelog_thread row = {.rank = emitter->rank,
                         .thread = thread,
                         .system_id = timeline->system_id,
                         .is_alive = timeline->is_alive && timeline->system_id != 0};
    uint32_t *number = map_insert(&emitter->row_numbers, thread);
    if (number && !*number && ARRAY_PUSH(emitter->rows, row))
        *number = (uint32_t)emitter->rows.count;
    if (number && *number)
        return &emitter->rows.items[*number - 1];
    fail_memory(&emitter->worker->error);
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
    count_record(emitter, sample);
    shared_tiles_add(&emitter->tiles, sample);
}

static inline void put_record(struct emitter *emitter, const mpelog_record *record) {
    count_in_thread(emitter->row, record);
    count_record(emitter, record);
    /* What a call has started is logged after the calls inside it, and in any order of kinds. */
    bool is_in_order =
        record->start_ns > emitter->last_start_ns ||
        (record->start_ns == emitter->last_start_ns && record->kind >= MPELOG_MESSAGE);
    if (emitter->is_heavy && is_in_order) {
        emitter->last_start_ns = record->start_ns;
        slog_framer_add(emitter->framer, record);
    } else {
        shared_tiles_add(&emitter->tiles, record);
    }
}

static inline void add_completion(struct emitter *emitter, mpelog_record *record, uint64_t serial) {
    const struct item *completion = find_outcome(emitter, serial, REQUEST_COMPLETED);
    if (completion && completion->words[OUTCOME_TIME] >= record->start_ns) {
        record->fields |= MPELOG_HAS_COMPLETED;
        record->completed_ns = completion->words[OUTCOME_TIME];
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
    const struct item *ending = find_outcome(emitter, serial, STATE_ENDED);
    if (!ending) {
        state->end_ns = emitter->open_end_ns;
        state->flags |= MPELOG_OPEN;
        emitter->warnings[WARN_OPEN_STATES]++;
    } else {
        uint32_t fields = (uint32_t)(ending->words[OUTCOME_TRAITS] >> 32);
        state->end_ns = ending->words[OUTCOME_TIME];
        state->flags |= (uint32_t)ending->words[OUTCOME_TRAITS];
        state->fields |= fields;
        *(fields & MPELOG_HAS_BYTES ? &state->bytes : &state->end_value) =
            ending->words[OUTCOME_DETAIL];
        if (ending->blob.size > 0)
            state->end_text = ending->blob.data;
        else
            add_completion(emitter, state, serial);
    }
    put_record(emitter, state);
}

static void apply_match(struct emitter *emitter, mpelog_record *message, const int64_t *match) {
    message->flags |= (uint32_t)match[OUTCOME_TRAITS];
    message->fields |= MPELOG_HAS_POSTED | MPELOG_HAS_PEER_THREAD;
    message->end_ns = match[OUTCOME_TIME];
    message->posted_ns = match[OUTCOME_TIME] - match[OUTCOME_DETAIL];
    message->peer_thread = (uint32_t)match[OUTCOME_THREAD];
    emitter->warnings[WARN_AMBIGUOUS_MESSAGES] += (message->flags & MPELOG_AMBIGUOUS) != 0;
    emitter->warnings[WARN_OPEN_MESSAGES] += (message->flags & MPELOG_OPEN) != 0;
    if (message->end_ns >= message->start_ns)
        return;
    if (message->flags & MPELOG_OPEN) {
        message->end_ns = message->start_ns;
    } else if (!(message->flags & MPELOG_AMBIGUOUS)) {
        message->end_ns = message->start_ns;
        message->flags |= MPELOG_REPAIRED;
        emitter->warnings[WARN_CLAMPED_MESSAGES]++;
    }
}

static void emit_send(void *context, const struct resolved_signature *send, uint64_t serial,
                      const struct last_call *call, uint32_t ambiguity) {
    (void)ambiguity;
    struct emitter *emitter = context;
    mpelog_record message = send->record;
    message.kind = MPELOG_MESSAGE;
    drop_site(&message);
    message.name = call->name;
    message.start_ns = message.end_ns = call->start.ns;
    message.depth = 0;
    message.flags = repair_flag(call->start);
    add_completion(emitter, &message, serial);
    const struct item *match = find_outcome(emitter, serial, SEND_MATCHED);
    if (match ? match->words[OUTCOME_TRAITS] & END_IS_WITHDRAWN : call->is_hidden)
        return;
    if (match) {
        apply_match(emitter, &message, match->words);
    } else {
        message.flags |= MPELOG_UNMATCHED;
        emitter->warnings[WARN_UNMATCHED_SENDS]++;
    }
    put_record(emitter, &message);
}

static void end_rank(struct emitter *emitter) {
    slog_summary_flush(emitter->emitted.summary, emitter->logs->first_rank, emitter->rank);
    for (size_t index = 0; index < emitter->rows.count; index++) {
        if (emitter->rows.items[index].records > 0) {
            slog_table_add(emitter->threads, &emitter->rows.items[index]);
            emitter->emitted.thread_count++;
        }
    }
    emitter->rows.count = 0;
    map_free(&emitter->row_numbers);
}

static void start_timeline(void *context, struct rank_log *log, uint32_t thread) {
    struct emitter *emitter = context;
    if (log->rank != emitter->rank)
        end_rank(emitter);
    emitter->rank = log->rank;
    emitter->timeline = timeline_word(log->rank, thread);
    const struct timeline *timeline =
        map_find(&emitter->logs->timelines, (uint64_t)emitter->timeline);
    emitter->is_heavy = timeline->log_bytes >= emitter->tiles.heavy_bytes;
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

static void emit_unmatched_receives(struct emitter *emitter, struct items *receives,
                                    struct names *names) {
    struct item_reader reader = items_drain(receives);
    for (const struct item *item; (item = items_next(&reader));) {
        const int64_t *receive = item->words;
        if (receive[END_TRAITS] & (END_IS_HIDDEN | MPELOG_OPEN))
            continue;
        bool has_comm = receive[END_COMM] >= 0;
        mpelog_record message = {
            .start_ns = arrow_time(receive),
            .end_ns = arrow_time(receive),
            .rank = (int32_t)receive[END_SENDER],
            .kind = MPELOG_MESSAGE,
            .name = names_use(names, NAME_UNKNOWN),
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
        emitter->warnings[WARN_UNMATCHED_RECEIVES]++;
        count_record(emitter, &message);
        shared_tiles_add(&emitter->tiles, &message);
    }
    items_close(&reader);
}

static int64_t now_on_common_clock(const struct rank_logs *logs, const struct rank_log *log) {
    int64_t own_ns = wrapping_subtract(logs->read_at_realtime_ns, log->realtime_offset_ns);
    return wrapping_subtract(own_ns, wrapping_add(log->clock.offset_ns, logs->origin_ns));
}

/* What never ended lasts until its rank finished or, if that did not, as long as the run. A run
 * that still goes on lasts until now. */
static int64_t find_ends(struct worker *worker, struct rank_logs *logs) {
    int64_t end_ns = 0;
    for (const struct rank_log *log = logs->begin; log < logs->end; log++) {
        int64_t now_ns = log->is_running ? now_on_common_clock(logs, log) : 0;
        end_ns =
            time_max(end_ns, time_max(log->last_ns + 1, time_within_limit(now_ns) ? now_ns : 0));
    }
    end_ns = allreduce_max(worker, end_ns);
    for (struct rank_log *log = logs->begin; log < logs->end; log++)
        log->open_end_ns = log->is_finished ? log->last_ns + 1 : end_ns;
    return end_ns;
}

struct emitted emit_records(struct worker *worker, struct rank_logs *logs,
                            struct definitions *definitions, struct matches *matches,
                            struct warnings *warnings, uint32_t frame_records,
                            struct slog_sink sink) {
    static const struct walk_visitor visitor = {.stage = "writing frames",
                                                .start_timeline = start_timeline,
                                                .end_timeline = end_timeline,
                                                .record = emit_whole,
                                                .begin = emit_begun,
                                                .send = emit_send};
    struct error *error = &worker->error;
    frame_records = frame_records ? frame_records : SLOG_FRAME_RECORDS;
    struct slog_preview_plan preview = {.ranks = logs->ranks, .end_ns = find_ends(worker, logs)};
    preview.records = (uint64_t)allreduce_sum(worker, (int64_t)matches->log_records);
    struct slog_summary *summary = slog_summary_new(&preview, sink, error);
    for (size_t index = 0; summary && index < definitions->names.list.count; index++) {
        const struct name *name = &definitions->names.list.items[index];
        if (name->is_used)
            slog_summary_describe(summary, &(mpelog_name){name->id, name->family, name->text, ""});
    }
    sorter_finish(&matches->outcomes);
    struct emitter emitter = {.worker = worker,
                              .logs = logs,
                              .outcomes = &matches->outcomes,
                              .warnings = warnings->counts,
                              .emitted = {.summary = summary, .end_ns = preview.end_ns},
                              .framer = slog_framer_new(sink, frame_records, error),
                              .threads = slog_table_new(SLOG_TABLE_THREAD, sink, error),
                              .outcome = sorter_next(&matches->outcomes),
                              .rank = logs->first_rank,
                              .row_numbers = MAP_OF(uint32_t)};
    shared_tiles_start(&emitter.tiles, worker, logs, frame_records);
    if (!error->failed) {
        walk_logs(worker, logs, definitions, warnings, &visitor, &emitter);
        emit_unmatched_receives(&emitter, &matches->unmatched_receives, &definitions->names);
        end_rank(&emitter);
    }
    free(emitter.rows.items);
    sorter_free(&matches->outcomes);
    slog_table_finish(emitter.threads);
    shared_tiles_write(&emitter.tiles, emitter.framer);
    slog_framer_free(emitter.framer);
    return emitter.emitted;
}
