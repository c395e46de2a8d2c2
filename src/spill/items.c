#include "spill/items.h"

/* Bit n of the mask tells that word n changed, and the bit after the last that bytes follow. A
 * change is 16 bits, or ESCAPE and then a varint. */
enum {
    ESCAPE = INT16_MIN,
    MAX_HEAD_SIZE = (ITEM_MAX_WORDS + 2) * (sizeof(int16_t) + VARINT_MAX_SIZE)
};

static inline size_t size_of_mask(int words) {
    return words < 16 ? sizeof(uint16_t) : sizeof(uint32_t);
}

static inline uint8_t *put_change(uint8_t *out, int64_t change) {
    int16_t small = (int16_t)change;
    if (UNLIKELY((uint64_t)change + INT16_MAX > 2 * (uint64_t)INT16_MAX)) {
        memcpy(out, &(int16_t){ESCAPE}, sizeof small);
        return varint_put(out + sizeof small, zigzag(change));
    }
    memcpy(out, &small, sizeof small);
    return out + sizeof small;
}

void items_put(struct items *items, const int64_t *words, struct span blob) {
    struct bytes *tail = &items->tape.tail;
    if (UNLIKELY(!bytes_reserve(tail, MAX_HEAD_SIZE))) {
        fail_memory(items->tape.scratch->error);
        return;
    }
    int count = items->words;
    uint32_t mask = (uint32_t)(blob.size > 0) << count;
    uint8_t *head = tail->data + tail->size, *out = head + size_of_mask(count);
#pragma GCC unroll ITEM_MAX_WORDS
    for (int index = 0; index < ITEM_MAX_WORDS; index++) {
        int64_t word = words[index], last = items->last[index];
        if (word != last) {
            mask |= 1U << index;
            items->last[index] = word;
            out = put_change(out, wrapping_subtract(word, last));
        }
        if (index + 1 == count)
            break;
    }
    memcpy(head, &mask, sizeof(uint16_t));
    if (size_of_mask(count) == sizeof mask)
        memcpy(head, &mask, sizeof mask);
    tail->size = (size_t)(out - tail->data);
    if (UNLIKELY(blob.size > 0))
        bytes_span(tail, blob);
    if (UNLIKELY(tail->size >= TAPE_CHUNK_SIZE || tail->failed))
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

/* Needs MAX_HEAD_SIZE bytes. Returns the end of the words. */
static inline const uint8_t *read_words(struct item_reader *reader, const uint8_t *at,
                                        bool *has_blob) {
    uint32_t mask;
    memcpy(&mask, at, sizeof mask);
    at += size_of_mask(reader->words);
    *has_blob = mask >> reader->words & 1;
    for (mask &= (1U << reader->words) - 1; mask; mask &= mask - 1) {
        int16_t small;
        memcpy(&small, at, sizeof small);
        at += sizeof small;
        int64_t change = small, *word = &reader->item.words[(unsigned)__builtin_ctz(mask)];
        if (UNLIKELY(small == ESCAPE)) {
            struct cursor large = cursor_over(at, VARINT_MAX_SIZE);
            change = cursor_signed(&large);
            at = large.at;
        }
        *word = wrapping_add(*word, change);
    }
    return at;
}

/* A tape is cut short only if its sender failed, and that is reported. */
__attribute__((noinline)) static const struct item *read_blob(struct item_reader *reader) {
    struct span *blob = &reader->item.blob;
    blob->size = cursor_varint(&reader->tape.cursor);
    tape_fill(&reader->tape, blob->size);
    blob->data = (const char *)cursor_take(&reader->tape.cursor, blob->size);
    return blob->data && blob->size > 0 ? &reader->item : NULL;
}

__attribute__((noinline)) static const struct item *next_near_edge(struct item_reader *reader) {
    struct cursor *cursor = &reader->tape.cursor;
    uint8_t padded[MAX_HEAD_SIZE] = {0};
    bool has_blob;
    tape_fill(&reader->tape, MAX_HEAD_SIZE);
    if (cursor_left(cursor) == 0)
        return NULL;
    memcpy(padded, cursor->at,
           cursor_left(cursor) < sizeof padded ? cursor_left(cursor) : sizeof padded);
    if (!cursor_take(cursor, (size_t)(read_words(reader, padded, &has_blob) - padded)))
        return NULL;
    return has_blob ? read_blob(reader) : &reader->item;
}

const struct item *items_next(struct item_reader *reader) {
    struct cursor *cursor = &reader->tape.cursor;
    bool has_blob;
    reader->item.blob = NO_BLOB;
    if (UNLIKELY(cursor_left(cursor) < MAX_HEAD_SIZE))
        return next_near_edge(reader);
    cursor->at = read_words(reader, cursor->at, &has_blob);
    return UNLIKELY(has_blob) ? read_blob(reader) : &reader->item;
}

void items_close(struct item_reader *reader) {
    if (reader->tape.releases)
        tape_free(reader->tape.tape);
    tape_reader_free(&reader->tape);
}
