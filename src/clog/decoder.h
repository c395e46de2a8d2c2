/* Reads the records of one block of a thread. Any bytes are safe to give it. */
#pragma once

#include "base/varint.h"
#include "clog/format.h"

enum clog_kind {
    CLOG_IS_CALL,
    CLOG_IS_POLLS,
    CLOG_IS_ENTER,
    CLOG_IS_LEAVE,
    CLOG_IS_EVENT,
    CLOG_IS_NOTE,
    CLOG_IS_STARTED,
    CLOG_IS_RECEIVED,
    CLOG_IS_SETTLED /* also stands for the short forms */
};

struct clog_record {
    enum clog_kind kind;
    const struct clog_signature *signature; /* lasts until the next record; see `entry` */
    unsigned entry;
    uint64_t start, end; /* ticks; for a settled operation, those of the call that posted it */
    uint64_t serial;     /* its own, or that of the settled operation */
    uint32_t thread;     /* that posted the settled operation, or was sampled */
    enum clog_code code; /* of a note */
    bool has_no_gap;
    enum clog_outcome outcome;
    uint64_t calls, inside;
    int32_t number;
    int64_t value;
    struct span text;
};

struct clog_decoder {
    struct cursor cursor; /* `overrun` tells that the block is malformed */
    uint32_t thread;
    uint64_t tick, serial;
    /* Counts up when an entry is defined, so that a caller can cache what it derives from one. */
    uint64_t entry_versions[CLOG_ENTRIES], last_version, first_version_in_block;
    struct clog_signature entries[CLOG_ENTRIES];
};

/* The decoder starts zeroed, and may then be given one block after another. */
void clog_decoder_start(struct clog_decoder *decoder, uint32_t thread, struct cursor block);
/* False at the end of the block, or where it is malformed. */
bool clog_decode(struct clog_decoder *decoder, struct clog_record *record);

static inline bool clog_entry_is_defined(const struct clog_decoder *decoder, unsigned entry) {
    return entry < CLOG_ENTRIES &&
           decoder->entry_versions[entry] >= decoder->first_version_in_block;
}

static inline void clog_use_entry(struct clog_decoder *decoder, struct clog_record *record,
                                  unsigned entry) {
    record->entry = entry;
    record->signature = &decoder->entries[entry];
}

static inline void clog_take_call(struct clog_decoder *decoder, struct clog_record *record,
                                  unsigned entry, uint64_t gap, uint64_t duration) {
    record->kind = CLOG_IS_CALL;
    clog_use_entry(decoder, record, entry);
    record->start = decoder->tick + gap;
    record->end = decoder->tick = record->start + duration;
    record->serial = decoder->serial;
    decoder->serial += (record->signature->what & CLOG_NUMBERED) != 0;
}

static inline void clog_take_delivery(struct clog_decoder *decoder, struct clog_record *record,
                                      unsigned entry, uint64_t serials_back, uint64_t ticks_back) {
    record->kind = CLOG_IS_SETTLED;
    record->outcome = CLOG_OUTCOME_DELIVERED;
    record->thread = decoder->thread;
    clog_use_entry(decoder, record, entry);
    record->serial = decoder->serial - serials_back;
    record->start = record->end = decoder->tick - ticks_back;
}

/* Reads two varints at once, if neither has more than two bytes. Needs four bytes. */
static inline const uint8_t *clog_short_pair(const uint8_t *at, uint64_t *first, uint64_t *second) {
    uint32_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    unsigned first_is_long = bytes >> 7 & 1;
    uint32_t rest = bytes >> (8 << first_is_long);
    unsigned second_is_long = rest >> 7 & 1;
    *first = (bytes & 0x7f) | (bytes >> 1 & 0x7f80 & -first_is_long);
    *second = (rest & 0x7f) | (rest >> 1 & 0x7f80 & -second_is_long);
    return (*first | *second) >> 14 ? NULL : at + 2 + first_is_long + second_is_long;
}

/* The next two are quick ways to the commonest records. If they decline, clog_decode goes on. */
static inline bool clog_decode_short_call(struct clog_decoder *decoder,
                                          struct clog_record *record) {
    const uint8_t *at = decoder->cursor.at, *next;
    uint64_t gap, duration;
    if (cursor_left(&decoder->cursor) < 5 || !clog_entry_is_defined(decoder, *at) ||
        !(next = clog_short_pair(at + 1, &gap, &duration)))
        return false;
    clog_take_call(decoder, record, *at, gap, duration);
    decoder->cursor.at = next;
    return true;
}

static inline bool clog_decode_short_delivery(struct clog_decoder *decoder,
                                              struct clog_record *record) {
    const uint8_t *at = decoder->cursor.at, *next;
    uint64_t serials_back, ticks_back;
    if (cursor_left(&decoder->cursor) < 6 || at[0] != CLOG_DELIVERED ||
        !clog_entry_is_defined(decoder, at[1]) ||
        !(next = clog_short_pair(at + 2, &serials_back, &ticks_back)))
        return false;
    clog_take_delivery(decoder, record, at[1], serials_back, ticks_back);
    decoder->cursor.at = next;
    return true;
}

/* The calls and events that a block would have shown. */
uint64_t clog_count_records(struct cursor block);
