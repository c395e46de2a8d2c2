#include "merge/items.h"

/* Bit 0 of the mask tells that bytes follow; bit n + 1, that word n changed. */
enum { MAX_HEAD_SIZE = (ITEM_MAX_WORDS + 2) * VARINT_MAX_SIZE };

void items_put(struct items *items, const int64_t *words, struct span blob) {
    struct bytes *tail = &items->tape.tail;
    if (!bytes_reserve(tail, MAX_HEAD_SIZE)) {
        fail_memory(items->tape.scratch->error);
        return;
    }
    uint32_t changed = 0;
    for (int index = 0; index < items->words; index++)
        changed |= (uint32_t)(words[index] != items->last[index]) << index;
    uint8_t *out = varint_put(tail->data + tail->size, changed << 1 | (blob.size > 0));
    for (; changed; changed &= changed - 1) {
        int index = __builtin_ctz(changed);
        out = varint_put(out, zigzag(wrapping_subtract(words[index], items->last[index])));
        items->last[index] = words[index];
    }
    tail->size = (size_t)(out - tail->data);
    if (blob.size > 0)
        bytes_span(tail, blob);
    if (tail->size >= TAPE_CHUNK_SIZE || tail->failed)
        tape_spill(&items->tape);
}

void items_free(struct items *items) {
    tape_free(&items->tape);
    memset(items->last, 0, sizeof items->last);
}

struct item_reader items_read(struct items *items) {
    return (struct item_reader){.tape.tape = &items->tape, .words = items->words};
}

struct item_reader items_drain(struct items *items) {
    struct item_reader reader = items_read(items);
    reader.tape.releases = true;
    memset(items->last, 0, sizeof items->last);
    return reader;
}

const struct item *items_next(struct item_reader *reader) {
    if (cursor_left(&reader->tape.cursor) < MAX_HEAD_SIZE) {
        tape_fill(&reader->tape, MAX_HEAD_SIZE);
        if (cursor_left(&reader->tape.cursor) == 0)
            return NULL;
    }
    struct cursor cursor = reader->tape.cursor;
    struct item *item = &reader->item;
    uint64_t mask = cursor_varint(&cursor);
    for (uint32_t changed = (mask >> 1) & ((1U << reader->words) - 1); changed;
         changed &= changed - 1) {
        int64_t *word = &item->words[__builtin_ctz(changed)];
        *word = wrapping_add(*word, cursor_signed(&cursor));
    }
    item->blob = NO_BLOB;
    if (mask & 1)
        item->blob.size = cursor_varint(&cursor);
    reader->tape.cursor = cursor;
    if (mask & 1) {
        tape_fill(&reader->tape, item->blob.size);
        item->blob.data = (const char *)cursor_take(&reader->tape.cursor, item->blob.size);
    }
    /* A tape is cut short only if its sender failed, and that is reported. */
    return cursor.overrun || !item->blob.data ? NULL : item;
}

void items_close(struct item_reader *reader) {
    if (reader->tape.releases)
        tape_free(reader->tape.tape);
    tape_reader_free(&reader->tape);
}
