/* The records that wait for one frame. Most repeat an earlier one in all but their times, so each
 * is held as its times and the number of a pattern. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "model/record.h"

enum { SLOG_HAS_TEXTS = MPELOG_HAS_TEXT | MPELOG_HAS_END_TEXT, SLOG_RECENT_BITS = 10 };

struct slog_occurrence {
    int64_t start_ns, end_ns, posted_ns, completed_ns;
    uint32_t pattern;
};

struct slog_batch {
    ARRAY_OF(struct slog_occurrence) occurrences;
    /* Their absent fields are 0 or "", and their times mean nothing. Two may be equal. */
    ARRAY_OF(mpelog_record) patterns;
    struct bytes texts; /* those that are present, terminated, in the order of the patterns */
    uint16_t recent[1 << SLOG_RECENT_BITS]; /* guesses at a pattern's number, by hash */
};

bool slog_batch_add_pattern(struct slog_batch *batch, const mpelog_record *record);
/* Texts move while the batch grows, so call this before its patterns are read. */
void slog_batch_attach_texts(struct slog_batch *batch);
mpelog_record slog_batch_record(const struct slog_batch *batch,
                                const struct slog_occurrence *occurrence);
void slog_batch_clear(struct slog_batch *batch);
void slog_batch_free(struct slog_batch *batch);

/* Two neighbouring fields of 32 bits, from `field` on. */
#define SLOG_PAIR(record, field) slog_pair_at(record, offsetof(mpelog_record, field))

static inline uint64_t slog_pair_at(const mpelog_record *record, size_t offset) {
    uint64_t pair;
    memcpy(&pair, (const char *)record + offset, sizeof pair);
    return pair;
}

static inline bool slog_fits_pattern(const mpelog_record *record, const mpelog_record *pattern) {
    return SLOG_PAIR(record, kind) == SLOG_PAIR(pattern, kind) && record->bytes == pattern->bytes &&
           SLOG_PAIR(record, rank) == SLOG_PAIR(pattern, rank) && record->depth == pattern->depth &&
           record->flags == pattern->flags && record->fields == pattern->fields &&
           record->peer == pattern->peer && record->tag == pattern->tag &&
           record->peer_thread == pattern->peer_thread && record->comm == pattern->comm &&
           record->calls == pattern->calls && record->inside_ns == pattern->inside_ns &&
           record->value == pattern->value && record->end_value == pattern->end_value &&
           record->site == pattern->site && !(record->fields & SLOG_HAS_TEXTS);
}

/* False if memory runs out. */
static inline bool slog_batch_add(struct slog_batch *batch, const mpelog_record *record) {
    uint64_t mixed = SLOG_PAIR(record, kind) + ((uint64_t)(uint32_t)record->rank << 44) +
                     ((uint64_t)(uint32_t)record->peer << 22) +
                     ((uint64_t)(uint32_t)record->tag << 12) + ((uint64_t)record->bytes << 2) +
                     record->site;
    uint16_t *recent = &batch->recent[mixed * 0x9e3779b97f4a7c15U >> (64 - SLOG_RECENT_BITS)];
    if (UNLIKELY(*recent >= batch->patterns.count ||
                 !slog_fits_pattern(record, &batch->patterns.items[*recent]))) {
        *recent = (uint16_t)batch->patterns.count;
        if (!slog_batch_add_pattern(batch, record))
            return false;
    }
    return ARRAY_PUSH(batch->occurrences,
                      (struct slog_occurrence){record->start_ns, record->end_ns, record->posted_ns,
                                               record->completed_ns, *recent});
}
