#include "slog/frames/batch.h"

#include <stdlib.h>

static void hold_text(struct slog_batch *batch, const char *text) {
    struct span span = span_of(text);
    bytes_append(&batch->texts, span.data, span.size + 1);
}

bool slog_batch_add_pattern(struct slog_batch *batch, const mpelog_record *record) {
    if (!ARRAY_PUSH(batch->patterns, *record))
        return false;
    mpelog_record *copy = &batch->patterns.items[batch->patterns.count - 1];
    uint32_t fields = record->fields;
    copy->peer = fields & MPELOG_HAS_PEER ? record->peer : 0;
    copy->tag = fields & MPELOG_HAS_TAG ? record->tag : 0;
    copy->peer_thread = fields & MPELOG_HAS_PEER_THREAD ? record->peer_thread : 0;
    copy->comm = fields & MPELOG_HAS_COMM ? record->comm : 0;
    copy->bytes = fields & MPELOG_HAS_BYTES ? record->bytes : 0;
    copy->inside_ns = fields & MPELOG_HAS_INSIDE ? record->inside_ns : 0;
    copy->value = fields & MPELOG_HAS_VALUE ? record->value : 0;
    copy->end_value = fields & MPELOG_HAS_END_VALUE ? record->end_value : 0;
    copy->site = fields & MPELOG_HAS_SITE ? record->site : 0;
    copy->text = copy->end_text = "";
    if (fields & MPELOG_HAS_TEXT)
        hold_text(batch, record->text);
    if (fields & MPELOG_HAS_END_TEXT)
        hold_text(batch, record->end_text);
    return !batch->texts.failed;
}

void slog_batch_attach_texts(struct slog_batch *batch) {
    const char *text = (const char *)batch->texts.data;
    for (size_t at = 0; batch->texts.size && at < batch->patterns.count; at++) {
        mpelog_record *pattern = &batch->patterns.items[at];
        if (pattern->fields & MPELOG_HAS_TEXT) {
            pattern->text = text;
            text += strlen(text) + 1;
        }
        if (pattern->fields & MPELOG_HAS_END_TEXT) {
            pattern->end_text = text;
            text += strlen(text) + 1;
        }
    }
}

mpelog_record slog_batch_record(const struct slog_batch *batch,
                                const struct slog_occurrence *occurrence) {
    mpelog_record record = batch->patterns.items[occurrence->pattern];
    record.start_ns = occurrence->start_ns;
    record.end_ns = occurrence->end_ns;
    record.posted_ns = occurrence->posted_ns;
    record.completed_ns = occurrence->completed_ns;
    return record;
}

void slog_batch_clear(struct slog_batch *batch) {
    batch->occurrences.count = batch->patterns.count = batch->texts.size = 0;
}

void slog_batch_free(struct slog_batch *batch) {
    free(batch->occurrences.items);
    free(batch->patterns.items);
    bytes_free(&batch->texts);
}
