#include "slog/framer.h"

#include "base/array.h"
#include "base/bytes.h"
#include "model/record.h"
#include "slog/format.h"
#include "slog/frame_encoder.h"

#include <stdlib.h>

enum { DURATION_CLASSES = 16, FRAME_TEXT_SIZE = 1 << 20 };

/* The records of one duration class that wait for their frame. */
struct batch {
    ARRAY_OF(mpelog_record) records;
    struct bytes texts; /* those that are present, terminated, in the order of the records */
    int64_t longest_ns, earliest_ns, latest_ns;
};

struct slog_framer {
    struct error *error;
    struct slog_frame_encoder *encoder;
    uint32_t frame_records;
    int64_t latest_start_ns;
    struct batch batches[DURATION_CLASSES];
};

struct slog_framer *slog_framer_new(struct slog_sink sink, uint32_t frame_records,
                                    struct error *error) {
    struct slog_framer *framer = calloc(1, sizeof *framer);
    if (framer)
        framer->encoder = slog_frame_encoder_new(sink, error);
    if (!framer || !framer->encoder) {
        free(framer);
        fail_memory(error);
        return NULL;
    }
    framer->error = error;
    framer->frame_records = frame_records ? frame_records : SLOG_FRAME_RECORDS;
    if (framer->frame_records > SLOG_MOST_ITEMS / 2)
        framer->frame_records = SLOG_MOST_ITEMS / 2;
    framer->latest_start_ns = -LIMIT_TIME_NS;
    return framer;
}

static inline int64_t length_of(const mpelog_record *record) {
    return record_latest(record) - record_earliest(record);
}

static void hold_text(struct batch *batch, const char *text) {
    struct span span = span_of(text);
    bytes_append(&batch->texts, span.data, span.size + 1);
}

static inline void cover(struct batch *batch, const mpelog_record *record, bool is_first) {
    int64_t earliest = record_earliest(record), latest = record_latest(record);
    batch->earliest_ns = is_first ? earliest : time_min(batch->earliest_ns, earliest);
    batch->latest_ns = is_first ? latest : time_max(batch->latest_ns, latest);
}

/* The copy has 0 or "" in each absent field, whatever the caller left there. */
static inline bool hold(struct batch *batch, const mpelog_record *record) {
    if (!ARRAY_RESERVE(batch->records, batch->records.count + 1))
        return false;
    mpelog_record *copy = &batch->records.items[batch->records.count++];
    uint32_t fields = record->fields;
    *copy = *record;
    copy->peer = fields & MPELOG_HAS_PEER ? record->peer : 0;
    copy->tag = fields & MPELOG_HAS_TAG ? record->tag : 0;
    copy->peer_thread = fields & MPELOG_HAS_PEER_THREAD ? record->peer_thread : 0;
    copy->comm = fields & MPELOG_HAS_COMM ? record->comm : 0;
    copy->bytes = fields & MPELOG_HAS_BYTES ? record->bytes : 0;
    copy->inside_ns = fields & MPELOG_HAS_INSIDE ? record->inside_ns : 0;
    copy->value = fields & MPELOG_HAS_VALUE ? record->value : 0;
    copy->end_value = fields & MPELOG_HAS_END_VALUE ? record->end_value : 0;
    copy->text = copy->end_text = "";
    if (fields & MPELOG_HAS_TEXT)
        hold_text(batch, record->text);
    if (fields & MPELOG_HAS_END_TEXT)
        hold_text(batch, record->end_text);
    batch->longest_ns = time_max(batch->longest_ns, length_of(record));
    cover(batch, record, batch->records.count == 1);
    return !batch->texts.failed;
}

/* Texts move while the batch grows, so the records learn their place only now. */
static void attach_texts(struct batch *batch) {
    const char *text = (const char *)batch->texts.data;
    for (size_t at = 0; batch->texts.size && at < batch->records.count; at++) {
        mpelog_record *record = &batch->records.items[at];
        if (record->fields & MPELOG_HAS_TEXT) {
            record->text = text;
            text += strlen(text) + 1;
        }
        if (record->fields & MPELOG_HAS_END_TEXT) {
            record->end_text = text;
            text += strlen(text) + 1;
        }
    }
}

/* The span of the batch's starts, raised until at most half of the records are longer. */
static int64_t longest_to_keep(const struct batch *batch) {
    const mpelog_record *records = batch->records.items;
    size_t count = batch->records.count;
    int64_t length = records[count - 1].start_ns - records[0].start_ns;
    for (; length < batch->longest_ns; length = length * 2 + 1) {
        size_t longer = 0;
        for (size_t at = 0; at < count; at++)
            longer += length_of(&records[at]) > length;
        if (longer <= count / 2)
            break;
    }
    return length;
}

static bool promote_long_records(struct batch *batch, struct batch *above) {
    int64_t length = longest_to_keep(batch);
    if (length >= batch->longest_ns)
        return true;
    size_t kept = 0;
    for (size_t at = 0; at < batch->records.count; at++) {
        const mpelog_record *record = &batch->records.items[at];
        if (length_of(record) <= length) {
            cover(batch, record, kept == 0);
            batch->records.items[kept++] = *record;
        } else if (!hold(above, record)) {
            return false;
        }
    }
    batch->records.count = kept;
    return true;
}

static bool write_batch(struct slog_framer *framer, int scale) {
    struct batch *batch = &framer->batches[scale];
    attach_texts(batch);
    bool written = scale + 1 == DURATION_CLASSES || promote_long_records(batch, batch + 1) ||
                   fail_memory(framer->error);
    written =
        written && slog_frame_encode(framer->encoder, batch->records.items, batch->records.count,
                                     (uint8_t)scale, batch->earliest_ns, batch->latest_ns);
    batch->records.count = batch->texts.size = 0;
    batch->longest_ns = 0;
    return written;
}

static inline bool is_full(const struct slog_framer *framer, const struct batch *batch) {
    return batch->records.count >= framer->frame_records || batch->texts.size >= FRAME_TEXT_SIZE;
}

bool slog_framer_add(struct slog_framer *framer, const mpelog_record *record) {
    if (!time_within_limit(record->start_ns) || !time_within_limit(record->end_ns))
        return fail(framer->error, "a record's time is past the limit of a log");
    if (record->start_ns < framer->latest_start_ns)
        return fail(framer->error, "the records of rank %d are out of order", record->rank);
    framer->latest_start_ns = record->start_ns;
    if (!hold(&framer->batches[0], record))
        return fail_memory(framer->error);
    for (int scale = 0; scale < DURATION_CLASSES && is_full(framer, &framer->batches[scale]);
         scale++)
        if (!write_batch(framer, scale))
            return false;
    return true;
}

bool slog_framer_end_tile(struct slog_framer *framer) {
    framer->latest_start_ns = -LIMIT_TIME_NS;
    for (int scale = 0; scale < DURATION_CLASSES; scale++)
        if (framer->batches[scale].records.count && !write_batch(framer, scale))
            return false;
    return true;
}

void slog_framer_free(struct slog_framer *framer) {
    if (!framer)
        return;
    for (size_t scale = 0; scale < DURATION_CLASSES; scale++) {
        free(framer->batches[scale].records.items);
        bytes_free(&framer->batches[scale].texts);
    }
    slog_frame_encoder_free(framer->encoder);
    free(framer);
}
