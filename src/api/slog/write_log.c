/* Turns what an output stream has gathered into a log. */
#include "api/slog/stream.h"
#include "model/rules.h"
#include "slog/format.h"
#include "slog/frames/encoder.h"
#include "slog/tables/summary.h"
#include "slog/tables/table.h"
#include "slog/writer.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_FRAME_RECORDS = SLOG_MOST_ITEMS / 2,
    MOST_FRAME_SIZE = 2 << 20,
    PREVIEW_ROW_SIZE = 4096
};

struct thread {
    mpelog_thread row;
    ARRAY_OF(int64_t) open_ends;
};

struct builder {
    SLOG_STREAM *slog;
    struct output *output;
    struct error *error;
    struct slog_sink sink;
    mpelog_run run;
    struct map threads; /* by timeline_key */
    struct slog_frame_encoder *encoder;
    struct slog_batch frame;
    int64_t frame_size; /* the sum of its records' bytesize */
    uint64_t warnings[COUNTED_WARNINGS], too_deep;
};

static struct slog_table *new_table(struct builder *builder, enum slog_table_type type) {
    return slog_table_new(type, builder->sink, builder->error);
}

static const char *text_or_empty(const char *text) {
    return text ? text : "";
}

/* A piece with no label goes by that of another, and by the whole interval's if that has one. */
static const struct type *labelled_piece(const struct map *types, uint32_t key) {
    const struct type *type = map_find(types, key);
    for (uint32_t piece = PIECES; piece > 0 && !(type && *text_or_empty(type->label)); piece--)
        type = map_find(types, key - key % PIECES + piece - 1);
    return type && *text_or_empty(type->label) ? type : NULL;
}

static bool share_name(const struct map *types, uint32_t key, struct type *type) {
    const struct type *look = labelled_piece(types, key);
    for (uint32_t earlier = key - key % PIECES; earlier < key; earlier++) {
        const struct type *piece = map_find(types, earlier);
        if (piece && piece->is_used &&
            (!look || strcmp(look->label, labelled_piece(types, earlier)->label) == 0)) {
            type->name = piece->name;
            return true;
        }
    }
    return false;
}

static void add_name(struct slog_table *names, const struct map *types, uint32_t key, uint32_t id) {
    const struct type *look = labelled_piece(types, key);
    char unlabelled[32];
    snprintf(unlabelled, sizeof unlabelled, "type %u", key / PIECES);
    const char *color = text_or_empty((look ? look : (struct type *)map_find(types, key))->color);
    slog_table_add(names, &(mpelog_name){id, MPELOG_FAMILY_USER, look ? look->label : unlabelled,
                                         *color ? color : "gray"});
}

static void write_types(struct builder *builder) {
    const struct map *types = &builder->slog->types;
    struct slog_table *names = new_table(builder, SLOG_TABLE_NAME);
    struct slog_table *rows = new_table(builder, SLOG_TABLE_SLOG_TYPE);
    uint32_t name_count = 0;
    for (uint32_t key = 0, seen = 0; seen < types->count; key++) {
        struct type *type = map_find(types, key);
        seen += type != NULL;
        if (!type || !type->is_used)
            continue;
        if (!share_name(types, key, type)) {
            type->name = name_count++;
            add_name(names, types, key, type->name);
        }
        slog_table_add(rows,
                       &(mpelog_slog_type){type->name, key / PIECES, key / 2 % 2, key % 2,
                                           type->assocs, type->args, text_or_empty(type->classtype),
                                           text_or_empty(type->label), text_or_empty(type->color),
                                           text_or_empty(type->arg_labels)});
    }
    slog_table_finish(names);
    slog_table_finish(rows);
}

static int compare_timelines(const void *left_item, const void *right_item) {
    const struct timeline *left = left_item, *right = right_item;
    return THREE_WAY(timeline_key(left->row.rank, left->row.thread),
                     timeline_key(right->row.rank, right->row.thread));
}

static void add_timeline(struct builder *builder, const struct timeline *timeline,
                         struct slog_table *ranks) {
    const mpelog_slog_thread *row = &timeline->row;
    if (row->rank >= builder->run.ranks)
        slog_table_add(ranks, &(mpelog_rank){.rank = row->rank,
                                             .clock_owner = row->rank,
                                             .process_id = row->process_id,
                                             .host = "",
                                             .program = "",
                                             .clock = "unknown",
                                             .error_ns = -1});
    builder->run.ranks = row->rank + 1;
    struct thread *thread = map_insert(&builder->threads, timeline_key(row->rank, row->thread));
    if (!thread) {
        fail_memory(builder->error);
        return;
    }
    thread->row = (mpelog_thread){.rank = row->rank,
                                  .thread = row->thread,
                                  .system_id = timeline->system_id,
                                  .start_ns = builder->run.start_ns,
                                  .end_ns = builder->run.start_ns};
}

static void write_timelines(struct builder *builder) {
    const struct map *timelines = &builder->output->timelines;
    struct timeline *sorted = malloc((timelines->count + 1) * sizeof *sorted);
    if (!sorted) {
        fail_memory(builder->error);
        return;
    }
    size_t count = 0, position = 0;
    for (const struct timeline *timeline; (timeline = map_next(timelines, &position, NULL));)
        sorted[count++] = *timeline;
    qsort(sorted, count, sizeof *sorted, compare_timelines);
    struct slog_table *ranks = new_table(builder, SLOG_TABLE_RANK);
    struct slog_table *rows = new_table(builder, SLOG_TABLE_SLOG_THREAD);
    for (size_t index = 0; index < count; index++) {
        add_timeline(builder, &sorted[index], ranks);
        slog_table_add(rows, &sorted[index].row);
    }
    builder->run.threads = count;
    slog_table_finish(ranks);
    slog_table_finish(rows);
    free(sorted);
}

static bool write_frame(struct builder *builder) {
    struct slog_batch *frame = &builder->frame;
    int64_t earliest = INT64_MAX, latest = INT64_MIN;
    for (size_t index = 0; index < frame->occurrences.count; index++) {
        const struct slog_occurrence *times = &frame->occurrences.items[index];
        earliest = time_min(earliest, time_min(times->start_ns, times->end_ns));
        latest = time_max(latest, time_max(times->start_ns, times->end_ns));
    }
    slog_batch_attach_texts(frame);
    bool is_written = frame->occurrences.count == 0 ||
                      slog_frame_encode(builder->encoder, frame, 0, earliest, latest);
    slog_batch_clear(frame);
    builder->frame_size = 0;
    return is_written;
}

static int64_t frame_room(const struct output *output) {
    int64_t reserved = output->orders == BY_END ? output->reserved_size : 0;
    return time_min((int64_t)output->frame_size - FRAME_HEADER_SIZE - reserved, MOST_FRAME_SIZE);
}

/* Frames take the records in one order, with no duration classes, so that a query gives them in
 * the order of their details even where they tie. */
static bool add_to_frame(struct builder *builder, const struct interval_parts *parts) {
    bool fits = builder->frame_size + parts->bytesize <= frame_room(builder->output) &&
                builder->frame.occurrences.count < MOST_FRAME_RECORDS;
    if (!fits && !write_frame(builder))
        return false;
    builder->frame_size += parts->bytesize;
    return slog_batch_add(&builder->frame, &parts->record) || fail_memory(builder->error);
}

/* Gives a state its depth. False if that is past the limit. */
static bool nest(struct builder *builder, struct thread *thread, mpelog_record *record) {
    size_t open = 0;
    for (size_t index = 0; index < thread->open_ends.count; index++)
        if (thread->open_ends.items[index] > record->start_ns)
            thread->open_ends.items[open++] = thread->open_ends.items[index];
    thread->open_ends.count = open;
    record->depth = (uint32_t)open;
    builder->too_deep += open >= LIMIT_DEPTH;
    return open < LIMIT_DEPTH &&
           (ARRAY_PUSH(thread->open_ends, record->end_ns) || fail_memory(builder->error));
}

static bool place_record(struct builder *builder, mpelog_record *record) {
    struct thread *thread = map_find(&builder->threads, timeline_key(record->rank, record->thread));
    if (record->kind == MPELOG_STATE && !nest(builder, thread, record))
        return false;
    record->name = ((const struct type *)map_find(&builder->slog->types, record->name))->name;
    if (thread->row.records++ == 0)
        thread->row.start_ns = record->start_ns;
    thread->row.end_ns = time_max(thread->row.end_ns, record_own_end(record));
    builder->run.records++;
    ++*(record->kind == MPELOG_STATE ? &builder->run.states : &builder->run.messages);
    count_warnings(builder->warnings, record);
    return true;
}

static void write_records(struct builder *builder) {
    struct output *output = builder->output;
    struct error *error = builder->error;
    const mpelog_run *run = &builder->run;
    struct slog_preview_plan preview = {run->ranks, run->start_ns, run->end_ns, output->records,
                                        output->preview_bins};
    struct slog_summary *summary = slog_summary_new(&preview, builder->sink, error);
    struct slog_table *details = new_table(builder, SLOG_TABLE_SLOG_DETAIL);
    builder->encoder = slog_frame_encoder_new(builder->sink, error);
    if (!builder->encoder)
        fail_memory(error);
    sorter_finish(&output->sorter.sorter);
    struct interval_parts parts;
    while (!error->failed && interval_sorter_next(&output->sorter, &parts))
        if (place_record(builder, &parts.record) && add_to_frame(builder, &parts) &&
            slog_summary_add(summary, &parts.record))
            slog_table_add(details, &parts.detail);
    if (!error->failed && write_frame(builder))
        slog_summary_finish(summary);
    slog_table_finish(details);
    slog_summary_free(summary);
    slog_frame_encoder_free(builder->encoder);
    slog_batch_free(&builder->frame);
}

static void write_threads(struct builder *builder) {
    struct slog_table *table = new_table(builder, SLOG_TABLE_THREAD);
    size_t position = 0;
    for (struct thread *thread; (thread = map_next(&builder->threads, &position, NULL));) {
        slog_table_add(table, &thread->row);
        free(thread->open_ends.items);
    }
    map_free(&builder->threads);
    slog_table_finish(table);
}

static void write_preview_file(struct builder *builder) {
    static const char digits[] = "0123456789abcdef";
    struct slog_table *table = new_table(builder, SLOG_TABLE_SLOG_PREVIEW);
    struct tape_reader reader = {.tape = &builder->output->preview};
    char hex[2 * PREVIEW_ROW_SIZE + 1];
    for (uint64_t offset = 0;; offset += PREVIEW_ROW_SIZE) {
        tape_fill(&reader, PREVIEW_ROW_SIZE);
        size_t size = (size_t)time_min((int64_t)cursor_left(&reader.cursor), PREVIEW_ROW_SIZE);
        if (size == 0)
            break;
        const uint8_t *data = cursor_take(&reader.cursor, size);
        for (size_t index = 0; index < size; index++) {
            hex[2 * index] = digits[data[index] >> 4];
            hex[2 * index + 1] = digits[data[index] & 15];
        }
        hex[2 * size] = '\0';
        slog_table_add(table, &(mpelog_slog_preview){offset, hex});
    }
    tape_reader_free(&reader);
    slog_table_finish(table);
}

static void write_run(struct builder *builder) {
    const struct output *output = builder->output;
    const mpelog_warning warnings[] = {
        {WORDS_AMBIGUOUS_MESSAGES, builder->warnings[AMBIGUOUS_MESSAGES]},
        {"late_records", "records that were written out of order", output->late_records},
        {"negative_durations", "states with a negative duration, shown with none",
         output->negative_states},
        {"too_deep", "states that were dropped for their depth", builder->too_deep}};
    struct slog_table *table = new_table(builder, SLOG_TABLE_WARNING);
    for (size_t index = 0; index < COUNT_OF(warnings); index++)
        if (warnings[index].count)
            slog_table_add(table, &warnings[index]);
    slog_table_finish(table);

    table = new_table(builder, SLOG_TABLE_PROPERTY);
    slog_table_add(table, &(mpelog_property){"program", program_invocation_short_name});
    slog_table_add(table, &(mpelog_property){"written with", "slog.h of mpelog " MPELOG_VERSION});
    if (output->records)
        slog_table_add(table, &(mpelog_property){"written in order of",
                                                 output->orders == BY_END ? "end" : "start"});
    slog_table_finish(table);

    table = new_table(builder, SLOG_TABLE_RUN);
    slog_table_add(table, &builder->run);
    slog_table_finish(table);
}

bool write_log(SLOG_STREAM *slog, uint64_t *too_deep) {
    struct output *output = &slog->output;
    struct slog_writer *writer = slog_writer_create(output->path.text, &slog->error);
    if (!writer)
        return false;
    slog_writer_group_frames(writer, output->frames_per_directory);
    struct builder builder = {.slog = slog,
                              .output = output,
                              .error = &slog->error,
                              .sink = slog_writer_sink(writer),
                              .run = {.start_ns = output->earliest_ns, .end_ns = output->latest_ns},
                              .threads = MAP_OF(struct thread)};
    write_types(&builder);
    write_timelines(&builder);
    write_records(&builder);
    write_threads(&builder);
    write_preview_file(&builder);
    write_run(&builder);
    *too_deep = builder.too_deep;
    if (!slog->error.failed)
        return slog_writer_finish(writer, NULL);
    slog_writer_abandon(writer);
    return false;
}
