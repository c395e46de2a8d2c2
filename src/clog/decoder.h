/* Reads the records of one block of a thread. Any bytes are safe to give it. */
#ifndef CLOG_DECODER_H
#define CLOG_DECODER_H

#include "base/varint.h"
#include "clog/format.h"

enum clog_kind {
    CLOG_IS_CALL,
    CLOG_IS_POLLS,
    CLOG_IS_ENTER,
    CLOG_IS_LEAVE,
    CLOG_IS_EVENT,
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
    uint32_t thread;     /* that posted the settled operation */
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
bool clog_decode_any(struct clog_decoder *decoder, struct clog_record *record);

static inline bool clog_entry_is_defined(const struct clog_decoder *decoder, unsigned entry) {
    return entry < CLOG_ENTRIES &&
           decoder->entry_versions[entry] >= decoder->first_version_in_block;
}

/* Reads the rest of a whole call, whose code was a defined entry. */
static inline bool clog_decode_call(struct clog_decoder *decoder, struct clog_record *record,
                                    unsigned entry) {
    record->kind = CLOG_IS_CALL;
    record->entry = entry;
    record->signature = &decoder->entries[entry];
    record->start = decoder->tick + cursor_varint(&decoder->cursor);
    record->end = decoder->tick = record->start + cursor_varint(&decoder->cursor);
    record->serial = decoder->serial;
    decoder->serial += (record->signature->what & CLOG_NUMBERED) != 0;
    return !decoder->cursor.overrun;
}

/* False at the end of the block, or where it is malformed. */
static inline bool clog_decode(struct clog_decoder *decoder, struct clog_record *record) {
    struct cursor *cursor = &decoder->cursor;
    if (cursor->at < cursor->end && clog_entry_is_defined(decoder, *cursor->at))
        return clog_decode_call(decoder, record, *cursor->at++);
    return clog_decode_any(decoder, record);
}

/* The calls and events that a block would have shown. */
uint64_t clog_count_records(struct cursor block);

#endif
