#include "slog/frame_encoder.h"

#include "base/hash.h"
#include "base/map.h"
#include "slog/columns.h"
#include "slog/section.h"

#include <stdlib.h>

enum { HAS_TEXTS = MPELOG_HAS_TEXT | MPELOG_HAS_END_TEXT };

/* The records of one signature. Their places in the frame are a stretch of `order`. */
struct group {
    const mpelog_record *first;
    uint32_t order_end, count;
    uint32_t timeline;
    uint32_t form;    /* the part that all its records must share */
    uint32_t varying; /* the series of the numbers that differ among them */
    uint32_t series_offsets[SLOG_SERIES_COUNT];
};

/* A record's times as they are stored, apart from the records so that they stay in the cache. */
struct times {
    uint64_t gap, duration, posted, completed;
};

struct timeline {
    int64_t start_ns, end_ns;
    uint32_t number; /* plus one, so that a new entry's 0 means none */
};

struct slog_frame_encoder {
    struct slog_packer packer;
    struct slog_row_encoder signatures;
    struct map timelines;
    ARRAY_OF(struct group) groups;
    ARRAY_OF(struct times) times;
    ARRAY_OF(uint16_t) group_numbers;
    ARRAY_OF(uint16_t) order;
    ARRAY_OF(uint32_t) slots; /* a hash table of group numbers plus one */
    struct bytes index, series[SLOG_SERIES_COUNT];
};

struct slog_frame_encoder *slog_frame_encoder_new(struct slog_sink sink, struct error *error) {
    struct slog_frame_encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return NULL;
    encoder->packer = (struct slog_packer){.sink = sink, .error = error};
    encoder->signatures.schema = &slog_signature_schema;
    encoder->timelines = MAP_OF(struct timeline);
    return encoder;
}

/* The fields from rank to peer lie side by side, and all belong to the signature. */
enum { KEY_WORDS = 4 };
_Static_assert(offsetof(mpelog_record, tag) - offsetof(mpelog_record, rank) ==
                   KEY_WORDS * sizeof(uint64_t),
               "the key has no padding");

static inline const void *key_of(const mpelog_record *record) {
    return (const char *)record + offsetof(mpelog_record, rank);
}

static inline uint64_t hash_signature(const mpelog_record *record, uint32_t form) {
    uint64_t key[KEY_WORDS];
    memcpy(key, key_of(record), sizeof key);
    uint64_t hash = key[0] * 0x9e3779b97f4a7c15U + key[1] * 0xd6e8feb86659fd93U +
                    key[2] * 0xa3b195354a39b70dU + key[3] * 0x8cb92ba72f3d8dd7U +
                    (uint64_t)record->comm * 0xc2b2ae3d27d4eb4fU +
                    ((uint64_t)record->peer_thread << 16 | form);
    if (record->fields & HAS_TEXTS)
        hash = hash_span(hash_span(hash, span_of(record->text)), span_of(record->end_text));
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U >> 32;
}

static inline bool same_signature(const mpelog_record *left, const mpelog_record *right) {
    return memcmp(key_of(left), key_of(right), KEY_WORDS * sizeof(uint64_t)) == 0 &&
           left->comm == right->comm && left->peer_thread == right->peer_thread &&
           (!(left->fields & HAS_TEXTS) ||
            (strcmp(left->text, right->text) == 0 && strcmp(left->end_text, right->end_text) == 0));
}

static inline struct group *group_of(struct slog_frame_encoder *encoder,
                                     const mpelog_record *record, uint32_t form) {
    size_t mask = encoder->slots.count - 1, slot = hash_signature(record, form) & mask;
    for (; encoder->slots.items[slot]; slot = (slot + 1) & mask) {
        struct group *group = &encoder->groups.items[encoder->slots.items[slot] - 1];
        if (group->form == form && same_signature(group->first, record))
            return group;
    }
    if (!ARRAY_PUSH(encoder->groups, (struct group){.first = record, .form = form}))
        return NULL;
    encoder->slots.items[slot] = (uint32_t)encoder->groups.count;
    return &encoder->groups.items[encoder->groups.count - 1];
}

static inline uint32_t differing_numbers(const mpelog_record *left, const mpelog_record *right) {
    return (uint32_t)(left->tag != right->tag) << SLOG_SERIES_TAG |
           (uint32_t)(left->bytes != right->bytes) << SLOG_SERIES_BYTES |
           (uint32_t)(left->calls != right->calls) << SLOG_SERIES_CALLS |
           (uint32_t)(left->value != right->value) << SLOG_SERIES_VALUE |
           (uint32_t)(left->end_value != right->end_value) << SLOG_SERIES_END_VALUE |
           (uint32_t)(left->inside_ns != right->inside_ns) << SLOG_SERIES_INSIDE;
}

/* One wait often ends several messages and completes several requests. */
struct repeats {
    int64_t message_end_ns, completed_ns;
};

/* Picks the cheapest way to state a record's times, and moves the marks past it. */
static inline uint32_t form_of(const mpelog_record *record, struct timeline *timeline,
                               struct repeats *repeats, uint64_t *gap) {
    uint32_t form = 0;
    if (record->start_ns != timeline->start_ns) {
        bool after_end = record->start_ns >= timeline->end_ns;
        form = 1U << SLOG_SERIES_GAP | (after_end ? SLOG_FORM_AFTER_END : 0);
        *gap = (uint64_t)(record->start_ns - (after_end ? timeline->end_ns : timeline->start_ns));
        timeline->start_ns = record->start_ns;
    }
    bool message = record->kind == MPELOG_MESSAGE;
    if (message && record->end_ns == repeats->message_end_ns)
        form |= SLOG_FORM_SAME_END;
    else if (record->end_ns != record->start_ns)
        form |= 1U << SLOG_SERIES_DURATION;
    *(message ? &repeats->message_end_ns : &timeline->end_ns) = record->end_ns;
    if (record->fields & MPELOG_HAS_POSTED)
        form |= 1U << SLOG_SERIES_POSTED;
    if (record->fields & MPELOG_HAS_COMPLETED) {
        form |= record->completed_ns == repeats->completed_ns ? SLOG_FORM_SAME_COMPLETED
                                                              : 1U << SLOG_SERIES_COMPLETED;
        repeats->completed_ns = record->completed_ns;
    }
    return form;
}

static bool clear(struct slog_frame_encoder *encoder, size_t count) {
    enum { INDEX_SIZE = 3 };
    _Static_assert(SLOG_MOST_ITEMS - 1 <= UINT16_MAX, "a record's place fits 16 bits");
    size_t slots = 8;
    while (slots < 2 * count)
        slots *= 2;
    map_free(&encoder->timelines);
    encoder->groups.count = encoder->index.size = 0;
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        encoder->series[series].size = 0;
    if (!ARRAY_RESERVE(encoder->slots, slots) || !ARRAY_RESERVE(encoder->times, count) ||
        !ARRAY_RESERVE(encoder->group_numbers, count) || !ARRAY_RESERVE(encoder->order, count) ||
        !bytes_reserve(&encoder->index, count * INDEX_SIZE + VARINT_MAX_SIZE))
        return false;
    encoder->slots.count = slots;
    memset(encoder->slots.items, 0, slots * sizeof *encoder->slots.items);
    return true;
}

static inline uint64_t change(int64_t now, int64_t before) {
    return zigzag(wrapping_subtract(now, before));
}

/* Sorts the records into groups, and writes the index column. */
static bool group_records(struct slog_frame_encoder *encoder, const mpelog_record *records,
                          size_t count, int64_t frame_start) {
    struct timeline *timeline = NULL;
    struct repeats repeats = {frame_start, frame_start};
    struct times *times = encoder->times.items;
    uint8_t *index = encoder->index.data;
    for (uint32_t at = 0; at < count; at++) {
        const mpelog_record *record = &records[at];
        if (!timeline || record->rank != record[-1].rank || record->thread != record[-1].thread) {
            timeline = map_insert(&encoder->timelines, timeline_key(record->rank, record->thread));
            if (!timeline)
                return false;
            if (!timeline->number)
                *timeline =
                    (struct timeline){frame_start, frame_start, (uint32_t)encoder->timelines.count};
        }
        times[at].duration = (uint64_t)(record->end_ns - record->start_ns);
        times[at].posted = change(record->posted_ns, record->start_ns);
        times[at].completed = change(record->completed_ns, record->start_ns);
        struct group *group =
            group_of(encoder, record, form_of(record, timeline, &repeats, &times[at].gap));
        if (!group)
            return false;
        group->count++;
        encoder->group_numbers.items[at] = (uint16_t)(group - encoder->groups.items);
        group->timeline = timeline->number - 1;
        group->varying |= differing_numbers(group->first, record);
        index = varint_put(index, encoder->group_numbers.items[at]);
    }
    encoder->index.size = (size_t)(index - encoder->index.data);
    return true;
}

static void order_by_group(struct slog_frame_encoder *encoder, size_t count) {
    struct group *groups = encoder->groups.items;
    for (uint32_t number = 0, total = 0; number < encoder->groups.count;
         total += groups[number++].count)
        groups[number].order_end = total;
    for (size_t at = 0; at < count; at++)
        encoder->order.items[groups[encoder->group_numbers.items[at]].order_end++] = (uint16_t)at;
}

static bool write_series(struct slog_frame_encoder *encoder, const mpelog_record *records,
                         struct group *group) {
    uint32_t form = group->form | group->varying;
    uint8_t *out[SLOG_SERIES_COUNT] = {0};
    for (int series = 0; series < SLOG_SERIES_COUNT; series++) {
        struct bytes *content = &encoder->series[series];
        group->series_offsets[series] = (uint32_t)content->size;
        if (!(form >> series & 1))
            continue;
        if (!bytes_reserve(content, (size_t)group->count * VARINT_MAX_SIZE))
            return false;
        out[series] = content->data + content->size;
    }
#define PUT(series, number)                                                                        \
    if (out[series])                                                                               \
    out[series] = varint_put(out[series], number)
    const uint16_t *order_end = encoder->order.items + group->order_end;
    const mpelog_record *before = group->first;
    const struct times *all_times = encoder->times.items;
    for (const uint16_t *at = order_end - group->count; at < order_end; at++) {
        const struct times *times = &all_times[*at];
        PUT(SLOG_SERIES_GAP, times->gap);
        PUT(SLOG_SERIES_DURATION, times->duration);
        PUT(SLOG_SERIES_POSTED, times->posted);
        PUT(SLOG_SERIES_COMPLETED, times->completed);
    }
    for (const uint16_t *at = order_end - group->count; group->varying && at < order_end; at++) {
        const mpelog_record *record = &records[*at];
        PUT(SLOG_SERIES_TAG, change(record->tag, before->tag));
        PUT(SLOG_SERIES_BYTES, change(record->bytes, before->bytes));
        PUT(SLOG_SERIES_CALLS, change((int64_t)record->calls, (int64_t)before->calls));
        PUT(SLOG_SERIES_VALUE, change(record->value, before->value));
        PUT(SLOG_SERIES_END_VALUE, change(record->end_value, before->end_value));
        PUT(SLOG_SERIES_INSIDE, change(record->inside_ns, before->inside_ns));
        before = record;
    }
#undef PUT
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        if (out[series])
            encoder->series[series].size = (size_t)(out[series] - encoder->series[series].data);
    return true;
}

/* Times are noise with a spread of its own for each signature; the other series repeat. */
static void pack_columns(struct slog_frame_encoder *encoder) {
    struct slog_packer *packer = &encoder->packer;
    slog_row_encoder_pack(&encoder->signatures, packer);
    slog_packer_column(packer, SLOG_COLUMN_INDEX, true, &encoder->index);
    for (uint32_t series = 0; series < SLOG_SERIES_COUNT; series++) {
        const struct bytes *content = &encoder->series[series];
        if (content->size == 0)
            continue;
        size_t offset = slog_packer_column(packer, SLOG_COLUMN_SERIES + series, true, content);
        for (size_t at = 0; series >= SLOG_SERIES_INSIDE && at < encoder->groups.count; at++)
            if (encoder->groups.items[at].series_offsets[series] < content->size)
                slog_packer_cut(packer, offset + encoder->groups.items[at].series_offsets[series]);
    }
}

bool slog_frame_encode(struct slog_frame_encoder *encoder, const mpelog_record *records,
                       size_t count, uint8_t duration_class, int64_t earliest_ns,
                       int64_t latest_ns) {
    struct error *error = encoder->packer.error;
    struct slog_section header = slog_section_empty(SLOG_TYPE_FRAME);
    header.flags = SLOG_REQUIRED;
    header.scale = duration_class;
    header.rows = count;
    slog_section_cover_time(&header, earliest_ns, latest_ns);
    if (!clear(encoder, count) || !group_records(encoder, records, count, header.start_ns))
        return fail_memory(error);
    order_by_group(encoder, count);
    for (size_t at = 0; at < encoder->groups.count; at++) {
        struct group *group = &encoder->groups.items[at];
        struct slog_signature signature = {*group->first, group->timeline,
                                           group->form | group->varying};
        const char *field = record_past_limit(group->first);
        if (field)
            return fail(error, "a record's %s is past the limit of a log", field);
        slog_section_cover_ranks(&header, group->first->rank, group->first->rank);
        if (!slog_row_encode(&encoder->signatures, &signature, error))
            return false;
        if (!write_series(encoder, records, group))
            return fail_memory(error);
    }
    pack_columns(encoder);
    return slog_packer_put(&encoder->packer, header);
}

void slog_frame_encoder_free(struct slog_frame_encoder *encoder) {
    if (!encoder)
        return;
    slog_packer_free(&encoder->packer);
    slog_row_encoder_free(&encoder->signatures);
    map_free(&encoder->timelines);
    free(encoder->groups.items);
    free(encoder->times.items);
    free(encoder->group_numbers.items);
    free(encoder->order.items);
    free(encoder->slots.items);
    bytes_free(&encoder->index);
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        bytes_free(&encoder->series[series]);
    free(encoder);
}
