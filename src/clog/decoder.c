#include "clog/decoder.h"

void clog_decoder_start(struct clog_decoder *decoder, uint32_t thread, struct cursor block) {
    decoder->cursor = block;
    decoder->thread = thread;
    decoder->first_version_in_block = decoder->last_version + 1;
}

static unsigned next_byte(struct cursor *cursor) {
    const uint8_t *byte = cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

static unsigned next_entry(struct clog_decoder *decoder) {
    unsigned entry = next_byte(&decoder->cursor);
    if (clog_entry_is_defined(decoder, entry))
        return entry;
    decoder->cursor.overrun = true;
    return 0;
}

static void read_entry(struct clog_decoder *decoder, struct clog_record *record) {
    clog_use_entry(decoder, record, next_entry(decoder));
}

static void define_entry(struct clog_decoder *decoder) {
    struct cursor *cursor = &decoder->cursor;
    unsigned entry = next_byte(cursor);
    struct clog_signature signature = {.what = cursor_varint(cursor)};
    int32_t peer = (int32_t)cursor_signed(cursor);
    signature.where = clog_where(peer, (int32_t)cursor_signed(cursor));
    signature.comm = cursor_varint(cursor);
    signature.bytes = cursor_signed(cursor);
    if (entry >= CLOG_ENTRIES) {
        cursor->overrun = true;
        return;
    }
    decoder->entries[entry] = signature;
    decoder->entry_versions[entry] = ++decoder->last_version;
}

static inline uint64_t advance(struct clog_decoder *decoder) {
    decoder->tick += cursor_varint(&decoder->cursor);
    return decoder->tick;
}

static void read_polls(struct clog_decoder *decoder, struct clog_record *record) {
    record->kind = CLOG_IS_POLLS;
    read_entry(decoder, record);
    decoder->tick += (uint64_t)cursor_signed(&decoder->cursor);
    record->start = decoder->tick;
    record->end = advance(decoder);
    record->calls = cursor_varint(&decoder->cursor);
    record->inside = cursor_varint(&decoder->cursor);
}

static void read_event(struct clog_decoder *decoder, struct clog_record *record, bool has_text) {
    record->kind = CLOG_IS_EVENT;
    record->number = (int32_t)cursor_signed(&decoder->cursor);
    record->start = record->end = advance(decoder);
    record->value = cursor_signed(&decoder->cursor);
    record->text = has_text ? cursor_span(&decoder->cursor) : (struct span){"", 0};
    record->serial = decoder->serial++;
}

static void read_note(struct clog_decoder *decoder, struct clog_record *record, unsigned code) {
    struct cursor *cursor = &decoder->cursor;
    uint64_t earlier_tick = decoder->tick;
    record->kind = CLOG_IS_NOTE;
    record->code = (enum clog_code)code;
    read_entry(decoder, record);
    uint64_t traits = record->signature->what;
    cursor->overrun |= !(traits & CLOG_LABELLED);
    record->start = record->end =
        code == CLOG_SAMPLE ? earlier_tick + (uint64_t)cursor_signed(cursor) : advance(decoder);
    record->has_no_gap = record->start == earlier_tick;
    record->thread = code == CLOG_SAMPLE ? (uint32_t)cursor_varint(cursor) : decoder->thread;
    record->value = traits & CLOG_VALUE ? cursor_signed(cursor) : 0;
    record->text = traits & CLOG_TEXT ? cursor_span(cursor) : (struct span){"", 0};
    record->serial = decoder->serial;
    decoder->serial += code == CLOG_BEGIN;
}

static void read_settled(struct clog_decoder *decoder, struct clog_record *record, unsigned code) {
    struct cursor *cursor = &decoder->cursor;
    record->kind = CLOG_IS_SETTLED;
    record->thread = decoder->thread;
    if (code == CLOG_COMPLETED) {
        record->outcome = CLOG_OUTCOME_COMPLETED;
        record->signature = NULL;
        record->serial = decoder->serial - cursor_varint(cursor);
    } else if (code == CLOG_DELIVERED) {
        unsigned entry = next_entry(decoder);
        uint64_t serials_back = cursor_varint(cursor);
        clog_take_delivery(decoder, record, entry, serials_back, cursor_varint(cursor));
    } else {
        unsigned outcome = next_byte(cursor);
        cursor->overrun |= outcome >= CLOG_OUTCOMES;
        record->outcome = (enum clog_outcome)outcome;
        read_entry(decoder, record);
        record->thread = (uint32_t)cursor_varint(cursor);
        record->serial = cursor_varint(cursor);
        record->start = decoder->tick - cursor_varint(cursor);
        record->end = record->start + cursor_varint(cursor);
    }
}

bool clog_decode(struct clog_decoder *decoder, struct clog_record *record) {
    struct cursor *cursor = &decoder->cursor;
    while (cursor->at < cursor->end && !cursor->overrun) {
        unsigned code = *cursor->at++;
        if (clog_entry_is_defined(decoder, code)) {
            uint64_t gap = cursor_varint(cursor);
            clog_take_call(decoder, record, code, gap, cursor_varint(cursor));
            return !cursor->overrun;
        }
        switch (code) {
        case CLOG_RESET:
            decoder->tick = cursor_varint(cursor);
            decoder->serial = cursor_varint(cursor);
            continue;
        case CLOG_SIGNATURE:
            define_entry(decoder);
            continue;
        case CLOG_ENTER:
        case CLOG_LEAVE:
            record->kind = code == CLOG_ENTER ? CLOG_IS_ENTER : CLOG_IS_LEAVE;
            read_entry(decoder, record);
            record->start = record->end = advance(decoder);
            record->serial = decoder->serial;
            decoder->serial += code == CLOG_ENTER;
            break;
        case CLOG_POLLS:
            read_polls(decoder, record);
            break;
        case CLOG_EVENT:
        case CLOG_TEXT_EVENT:
            read_event(decoder, record, code == CLOG_TEXT_EVENT);
            break;
        case CLOG_STARTED:
        case CLOG_RECEIVED:
            record->kind = code == CLOG_STARTED ? CLOG_IS_STARTED : CLOG_IS_RECEIVED;
            read_entry(decoder, record);
            record->serial = decoder->serial++;
            break;
        case CLOG_COMPLETED:
        case CLOG_DELIVERED:
        case CLOG_SETTLED:
            read_settled(decoder, record, code);
            break;
        case CLOG_BEGIN:
        case CLOG_END:
        case CLOG_INSTANT:
        case CLOG_READING:
        case CLOG_SAMPLE:
            read_note(decoder, record, code);
            break;
        default:
            cursor->overrun = true;
        }
        return !cursor->overrun;
    }
    return false;
}

uint64_t clog_count_records(struct cursor block) {
    struct clog_decoder decoder = {0};
    clog_decoder_start(&decoder, 0, block);
    uint64_t count = 0;
    for (struct clog_record record; clog_decode(&decoder, &record);) {
        if (record.kind == CLOG_IS_EVENT ||
            (record.kind == CLOG_IS_NOTE && record.code != CLOG_END &&
             !(record.signature->what & CLOG_BY_DEFAULT)))
            count++;
        else if (record.kind <= CLOG_IS_ENTER && !(record.signature->what & CLOG_HIDDEN) &&
                 clog_function(record.signature) != CLOG_FUNCTION_FLUSH)
            count += record.kind == CLOG_IS_POLLS ? record.calls : 1;
    }
    return count;
}
