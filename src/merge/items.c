#include "merge/items.h"

/* Bit 0 of the mask tells that bytes follow; bit n + 1, that word n changed. */
enum { MAX_HEAD_SIZE = (ITEM_MAX_WORDS + 2) * VARINT_MAX_SIZE };

static size_t size_of_mask(int words) {
    return words < 16 ? sizeof(uint16_t) : sizeof(uint32_t);
}

void items_put(struct items *items, const int64_t *words, struct span blob) {
    struct bytes *tail = &items->tape.tail;
    if (!bytes_reserve(tail, MAX_HEAD_SIZE)) {
        fail_memory(items->tape.scratch->error);
        return;
    }
    uint32_t mask = blob.size > 0, bit = 2;
    size_t mask_size = size_of_mask(items->words);
    uint8_t *head = tail->data + tail->size, *out = head + mask_size;
    for (int64_t *last = items->last, *end = last + items->words; last < end;
         last++, words++, bit *= 2) {
        if (*words == *last)
            continue;
        mask |= bit;
        out = varint_put(out, zigzag(wrapping_subtract(*words, *last)));
        *last = *words;
    }
    if (mask_size == sizeof mask)
        memcpy(head, &mask, sizeof mask);
    else
        memcpy(head, &(uint16_t){(uint16_t)mask}, sizeof(uint16_t));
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
    uint32_t mask = 0;
    const uint8_t *head = cursor_take(&cursor, size_of_mask(reader->words));
    if (head)
        mask = reader->words < 16
                   ? (uint32_t)(head[0] | head[1] << 8)
                   : head[0] | head[1] << 8 | head[2] << 16 | (uint32_t)head[3] << 24;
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
