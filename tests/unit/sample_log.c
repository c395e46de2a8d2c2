#include "sample_log.h"

#include "model/record.h"
#include "suite.h"

#include <stdio.h>
#include <stdlib.h>

void sample_add_row(struct sample_log *log, enum mpelog_table type, const void *row) {
    struct slog_table *table = slog_table_new(type, log->sink, &log->error);
    slog_table_add(table, row);
    ck_assert_msg(slog_table_finish(table), "%s", log->error.text);
}

void sample_begin(struct sample_log *log, mpelog_run run, uint32_t names, uint32_t frame_records) {
    *log = (struct sample_log){0};
    log->writer = slog_writer_create(SAMPLE_PATH, &log->error);
    ck_assert_msg(log->writer, "%s", log->error.text);
    log->sink = slog_writer_sink(log->writer);
    log->framer = slog_framer_new(log->sink, frame_records, &log->error);
    sample_add_row(log, MPELOG_TABLE_RUN, &run);
    struct slog_table *table = slog_table_new(MPELOG_TABLE_NAME, log->sink, &log->error);
    for (uint32_t id = names; id-- > 0;) {
        char text[32];
        snprintf(text, sizeof text, "name%u", id);
        slog_table_add(table, &(mpelog_name){id, MPELOG_FAMILY_USER, text, "red", false});
    }
    ck_assert(slog_table_finish(table));
}

/* Check notes each assertion that passes in a file, which is too slow for every record. */
void sample_add(struct sample_log *log, const mpelog_record *record) {
    if (!slog_framer_add(log->framer, record))
        ck_abort_msg("%s", log->error.text);
}

uint64_t sample_finish(struct sample_log *log) {
    uint64_t size = 0;
    ck_assert_msg(slog_framer_end_tile(log->framer), "%s", log->error.text);
    slog_framer_free(log->framer);
    ck_assert_msg(slog_writer_finish(log->writer, &size), "%s", log->error.text);
    return size;
}

mpelog_file *sample_open(void) {
    char error[MPELOG_ERROR_SIZE] = "";
    mpelog_file *file = mpelog_open(SAMPLE_PATH, error, sizeof error);
    ck_assert_msg(file, "%s", error);
    return file;
}

static int64_t any_number(uint64_t *seed) {
    static const int64_t edges[] = {0, 0, 0, 8, 8, -1, 127, 128, INT64_MAX, INT64_MIN};
    uint64_t pick = suite_random(seed, COUNT_OF(edges) + 1);
    return pick < COUNT_OF(edges) ? edges[pick] : (int64_t)suite_random(seed, UINT64_MAX);
}

static int64_t number_if(uint64_t *seed, const mpelog_record *record, uint32_t field) {
    return record->fields & field ? any_number(seed) : 0;
}

static const char *text_if(uint64_t *seed, const mpelog_record *record, uint32_t field) {
    static const char *const texts[] = {"", "a", "b", "caf\xc3\xa9", "\xff\n\"", "a longer text"};
    return record->fields & field ? texts[suite_random(seed, COUNT_OF(texts))] : "";
}

static mpelog_record random_record(uint64_t *seed) {
    mpelog_record record = {0};
    /* Half of the records are of a few shapes, so that signatures have many records too. */
    bool plain = suite_random(seed, 2);
    record.start_ns = (int64_t)suite_random(seed, SAMPLE_SPAN_NS / 10) * 10 - 50;
    record.rank = (int32_t)suite_random(seed, SAMPLE_RANKS + 1) - 1;
    record.rank = record.rank < 0 ? MPELOG_OUTSIDE : record.rank;
    record.thread = plain ? 0 : (uint32_t)suite_random(seed, 3);
    record.kind = (uint32_t)suite_random(seed, KIND_COUNT);
    record.name = plain ? 1 : (uint32_t)suite_random(seed, SAMPLE_NAMES);
    record.depth = plain ? 0 : (uint32_t)suite_random(seed, 4);
    record.flags = plain ? 0 : (uint32_t)suite_random(seed, 32);
    record.fields = (uint32_t)suite_random(seed, MPELOG_HAS_END_TEXT << 1);
    if (plain)
        record.fields = MPELOG_HAS_TAG | MPELOG_HAS_BYTES | MPELOG_HAS_INSIDE | MPELOG_HAS_VALUE |
                        MPELOG_HAS_END_VALUE | MPELOG_HAS_POSTED | MPELOG_HAS_COMPLETED;
    int64_t length = (int64_t)suite_random(seed, UINT64_C(1) << suite_random(seed, 18));
    record.end_ns = record.start_ns;
    if (record.kind == MPELOG_STATE)
        record.end_ns += length;
    if (record.kind == MPELOG_MESSAGE)
        record.end_ns = (record.end_ns + (suite_random(seed, 8) ? length : -length)) / 500 * 500;
    record.calls = (uint64_t)any_number(seed);
    record.peer = (int32_t)number_if(seed, &record, MPELOG_HAS_PEER);
    record.tag = (int32_t)number_if(seed, &record, MPELOG_HAS_TAG);
    record.peer_thread = (uint32_t)number_if(seed, &record, MPELOG_HAS_PEER_THREAD);
    record.comm = number_if(seed, &record, MPELOG_HAS_COMM);
    record.bytes = number_if(seed, &record, MPELOG_HAS_BYTES);
    record.inside_ns = number_if(seed, &record, MPELOG_HAS_INSIDE);
    record.posted_ns = number_if(seed, &record, MPELOG_HAS_POSTED);
    record.completed_ns = number_if(seed, &record, MPELOG_HAS_COMPLETED);
    record.value = number_if(seed, &record, MPELOG_HAS_VALUE);
    record.end_value = number_if(seed, &record, MPELOG_HAS_END_VALUE);
    record.text = text_if(seed, &record, MPELOG_HAS_TEXT);
    record.end_text = text_if(seed, &record, MPELOG_HAS_END_TEXT);
    return record;
}

static int compare_records(const void *left, const void *right) {
    return record_compare(left, right);
}

sample_records sample_random_records(uint64_t *seed, size_t count) {
    sample_records records = {.items = calloc(count, sizeof(mpelog_record)), .capacity = count};
    ck_assert_ptr_nonnull(records.items);
    for (size_t index = 0; index < count; index++)
        records.items[index] = random_record(seed);
    qsort(records.items, count, sizeof(mpelog_record), compare_records);
    for (size_t index = 0; index < count; index++)
        if (index == 0 || record_compare(&records.items[records.count - 1], &records.items[index]))
            records.items[records.count++] = records.items[index];
    return records;
}

uint64_t sample_write_tiles(const sample_records *records, uint32_t frame_records) {
    enum { BUSY_RANKS = 2, SLICES = 3 };
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = SAMPLE_RANKS}, SAMPLE_NAMES, frame_records);
    for (size_t tile = BUSY_RANKS + SLICES; tile-- > 0;) {
        for (size_t index = 0; index < records->count; index++) {
            const mpelog_record *record = &records->items[index];
            bool busy = record->rank >= 0 && record->rank < BUSY_RANKS;
            if (tile ==
                (busy ? (size_t)record->rank : BUSY_RANKS + index * SLICES / records->count))
                sample_add(&log, record);
        }
        ck_assert(slog_framer_end_tile(log.framer));
    }
    return sample_finish(&log);
}

bool sample_same_record(const mpelog_record *left, const mpelog_record *right) {
    return record_compare(left, right) == 0 && left->end_ns == right->end_ns &&
           left->name == right->name && left->flags == right->flags &&
           left->fields == right->fields && left->peer == right->peer && left->tag == right->tag &&
           left->peer_thread == right->peer_thread && left->comm == right->comm &&
           left->bytes == right->bytes && left->calls == right->calls &&
           left->inside_ns == right->inside_ns && left->posted_ns == right->posted_ns &&
           left->completed_ns == right->completed_ns && left->value == right->value &&
           left->end_value == right->end_value && strcmp(left->text, right->text) == 0 &&
           strcmp(left->end_text, right->end_text) == 0;
}
