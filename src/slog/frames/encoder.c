#include "slog/frames/encoder.h"

#include "base/hash.h"
#include "base/map.h"
#include "slog/section.h"
#include "slog/tables/columns.h"

#include <stdlib.h>

/* The records of one signature. Their places in the frame are a stretch of `order`. */
struct group {
    const mpelog_record *first;
    uint32_t order_end, count;
    uint32_t timeline;
    uint32_t form;    /* the part that all its records must share */
    uint32_t varying; /* the series of the numbers that differ among them */
    uint32_t series_offsets[SLOG_SERIES_COUNT];
};

struct timeline {
    int64_t start_ns, end_ns;
};

/* What the last record of a pattern turned out to belong to. */
struct placement {
    struct timeline *timeline; /* NULL before the first */
    uint32_t form;
    uint16_t group;
    bool is_message, has_completion;
    uint32_t fixed_form;
};

struct slog_frame_encoder {
    struct slog_section_encoder output;
    struct slog_row_encoder signatures;
    struct map timeline_numbers; /* plus one, so that a new entry's 0 means none */
    ARRAY_OF(struct timeline) timelines;
    ARRAY_OF(struct placement) placements;
    ARRAY_OF(struct group) groups;
    ARRAY_OF(uint64_t) gaps;
    ARRAY_OF(uint16_t) group_numbers;
    ARRAY_OF(uint16_t) order;
    ARRAY_OF(uint32_t) slots; /* a hash table of group numbers plus one */
    struct bytes index, series[SLOG_SERIES_COUNT];
};

struct slog_frame_encoder *slog_frame_encoder_new(struct slog_sink sink, struct error *error) {
    struct slog_frame_encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return NULL;
    encoder->output = (struct slog_section_encoder){.sink = sink, .error = error};
    encoder->signatures.schema = &slog_signature_schema;
    encoder->timeline_numbers = MAP_OF(uint32_t);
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
                    (uint64_t)record->comm * 0xc2b2ae3d27d4eb4fU + record->site +
                    ((uint64_t)record->peer_thread << 16 | form);
    if (record->fields & SLOG_HAS_TEXTS)
        hash = hash_span(hash_span(hash, span_of(record->text)), span_of(record->end_text));
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U >> 32;
}

static inline bool same_signature(const mpelog_record *left, const mpelog_record *right) {
    return memcmp(key_of(left), key_of(right), KEY_WORDS * sizeof(uint64_t)) == 0 &&
           left->comm == right->comm && left->site == right->site &&
           left->peer_thread == right->peer_thread &&
           (!(left->fields & SLOG_HAS_TEXTS) ||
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
static inline uint32_t form_of(const struct slog_occurrence *record,
                               const struct placement *placement, struct repeats *repeats,
                               uint64_t *gap) {
    struct timeline *timeline = placement->timeline;
    uint32_t form = placement->fixed_form;
    if (record->start_ns != timeline->start_ns) {
        bool after_end = record->start_ns >= timeline->end_ns;
        form |= 1U << SLOG_SERIES_GAP | (after_end ? SLOG_FORM_AFTER_END : 0);
        *gap = (uint64_t)(record->start_ns - (after_end ? timeline->end_ns : timeline->start_ns));
        timeline->start_ns = record->start_ns;
    }
    if (placement->is_message && record->end_ns == repeats->message_end_ns)
        form |= SLOG_FORM_SAME_END;
    else if (record->end_ns != record->start_ns)
        form |= 1U << SLOG_SERIES_DURATION;
    if (placement->is_message)
        repeats->message_end_ns = record->end_ns;
    else
        timeline->end_ns = record->end_ns;
    if (placement->has_completion) {
        form |= record->completed_ns == repeats->completed_ns ? SLOG_FORM_SAME_COMPLETED
                                                              : 1U << SLOG_SERIES_COMPLETED;
        repeats->completed_ns = record->completed_ns;
    }
    return form;
}

static bool clear(struct slog_frame_encoder *encoder, size_t count, size_t patterns) {
    enum { INDEX_SIZE = 3 };
    _Static_assert(SLOG_MOST_ITEMS - 1 <= UINT16_MAX, "a record's place fits 16 bits");
    size_t slots = 8;
    while (slots < 2 * count)
        slots *= 2;
    map_free(&encoder->timeline_numbers);
    encoder->groups.count = encoder->index.size = 0;
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        encoder->series[series].size = 0;
    if (!ARRAY_RESERVE(encoder->slots, slots) || !ARRAY_RESERVE(encoder->gaps, count) ||
        !ARRAY_RESERVE(encoder->timelines, patterns) ||
        !ARRAY_RESERVE(encoder->placements, patterns) ||
        !ARRAY_RESERVE(encoder->group_numbers, count) || !ARRAY_RESERVE(encoder->order, count) ||
        !bytes_reserve(&encoder->index, count * INDEX_SIZE + VARINT_MAX_SIZE))
        return false;
    encoder->slots.count = slots;
    memset(encoder->placements.items, 0, patterns * sizeof *encoder->placements.items);
    memset(encoder->slots.items, 0, slots * sizeof *encoder->slots.items);
    return true;
}

static inline uint64_t change(int64_t now, int64_t before) {
    return zigzag(wrapping_subtract(now, before));
}

__attribute__((noinline)) static bool place_pattern(struct slog_frame_encoder *encoder,
                                                    const mpelog_record *pattern,
                                                    int64_t frame_start,
                                                    struct placement *placement) {
    uint32_t *number =
        map_insert(&encoder->timeline_numbers, timeline_key(pattern->rank, pattern->thread));
    if (!number)
        return false;
    if (!*number) {
        *number = (uint32_t)encoder->timeline_numbers.count;
        encoder->timelines.items[*number - 1] = (struct timeline){frame_start, frame_start};
    }
    *placement = (struct placement){
        .timeline = &encoder->timelines.items[*number - 1],
        .form = UINT32_MAX,
        .is_message = pattern->kind == MPELOG_MESSAGE,
        .has_completion = pattern->fields & MPELOG_HAS_COMPLETED,
        .fixed_form = pattern->fields & MPELOG_HAS_POSTED ? 1U << SLOG_SERIES_POSTED : 0};
    return true;
}

__attribute__((noinline)) static bool join_group(struct slog_frame_encoder *encoder,
                                                 const mpelog_record *pattern, uint32_t form,
                                                 struct placement *placement) {
    struct group *group = group_of(encoder, pattern, form);
    if (!group)
        return false;
    group->timeline = (uint32_t)(placement->timeline - encoder->timelines.items);
    group->varying |= differing_numbers(group->first, pattern);
    placement->form = form;
    placement->group = (uint16_t)(group - encoder->groups.items);
    return true;
}

/* Sorts the records into groups, and writes the index column. */
static bool group_records(struct slog_frame_encoder *encoder, const struct slog_batch *batch,
                          int64_t frame_start) {
    struct repeats repeats = {frame_start, frame_start};
    struct placement *placements = encoder->placements.items;
    uint64_t *gap = encoder->gaps.items;
    uint16_t *number = encoder->group_numbers.items;
    uint8_t *index = encoder->index.data;
    const struct slog_occurrence *record = batch->occurrences.items,
                                 *end = record + batch->occurrences.count;
    for (; record < end; record++) {
        struct placement *placement = &placements[record->pattern];
        if (UNLIKELY(!placement->timeline) &&
            !place_pattern(encoder, &batch->patterns.items[record->pattern], frame_start,
                           placement))
            return false;
        uint32_t form = form_of(record, placement, &repeats, gap++);
        if (UNLIKELY(form != placement->form) &&
            !join_group(encoder, &batch->patterns.items[record->pattern], form, placement))
            return false;
        uint16_t group = *number++ = placement->group;
        encoder->groups.items[group].count++;
        if (group < 0x80)
            *index++ = (uint8_t)group;
        else
            index = varint_put(index, group);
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

static inline int64_t number_in(const mpelog_record *pattern, int series) {
    switch (series) {
    case SLOG_SERIES_TAG:
        return pattern->tag;
    case SLOG_SERIES_BYTES:
        return pattern->bytes;
    case SLOG_SERIES_CALLS:
        return (int64_t)pattern->calls;
    case SLOG_SERIES_VALUE:
        return pattern->value;
    case SLOG_SERIES_END_VALUE:
        return pattern->end_value;
    default:
        return pattern->inside_ns;
    }
}

static uint8_t *put_series(uint8_t *out, const struct slog_frame_encoder *encoder,
                           const struct slog_batch *batch, const struct group *group, int series) {
    const struct slog_occurrence *records = batch->occurrences.items;
    const uint64_t *gaps = encoder->gaps.items;
    const uint16_t *end = encoder->order.items + group->order_end, *at = end - group->count;
    if (series == SLOG_SERIES_GAP) {
        for (; at < end; at++)
            out = varint_put(out, gaps[*at]);
    } else if (series == SLOG_SERIES_DURATION) {
        for (; at < end; at++)
            out = varint_put(out, (uint64_t)(records[*at].end_ns - records[*at].start_ns));
    } else if (series == SLOG_SERIES_POSTED) {
        for (; at < end; at++)
            out = varint_put(out, change(records[*at].posted_ns, records[*at].start_ns));
    } else if (series == SLOG_SERIES_COMPLETED) {
        for (; at < end; at++)
            out = varint_put(out, change(records[*at].completed_ns, records[*at].start_ns));
    } else {
        for (int64_t before = number_in(group->first, series); at < end; at++) {
            int64_t number = number_in(&batch->patterns.items[records[*at].pattern], series);
            out = varint_put(out, change(number, before));
            before = number;
        }
    }
    return out;
}

static bool write_series(struct slog_frame_encoder *encoder, const struct slog_batch *batch,
                         struct group *group) {
    for (int series = 0; series < SLOG_SERIES_COUNT; series++) {
        struct bytes *content = &encoder->series[series];
        group->series_offsets[series] = (uint32_t)content->size;
        if (!((group->form | group->varying) >> series & 1))
            continue;
        if (!bytes_reserve(content, (size_t)group->count * VARINT_MAX_SIZE))
            return false;
        content->size =
            (size_t)(put_series(content->data + content->size, encoder, batch, group, series) -
                     content->data);
    }
    return true;
}

/* Times are noise with a spread of its own for each signature; the other series repeat. */
static void pack_columns(struct slog_frame_encoder *encoder) {
    struct slog_section_encoder *output = &encoder->output;
    slog_row_encoder_emit(&encoder->signatures, output);
    slog_section_add_column(output, SLOG_COLUMN_INDEX, true, &encoder->index);
    for (uint32_t series = 0; series < SLOG_SERIES_COUNT; series++) {
        const struct bytes *content = &encoder->series[series];
        if (content->size == 0)
            continue;
        size_t offset = slog_section_add_column(output, SLOG_COLUMN_SERIES + series, true, content);
        for (size_t at = 0; series >= SLOG_SERIES_INSIDE && at < encoder->groups.count; at++)
            if (encoder->groups.items[at].series_offsets[series] < content->size)
                slog_section_mark_noise(output,
                                        offset + encoder->groups.items[at].series_offsets[series]);
    }
}

bool slog_frame_encode(struct slog_frame_encoder *encoder, const struct slog_batch *batch,
                       uint8_t duration_class, int64_t earliest_ns, int64_t latest_ns) {
    struct error *error = encoder->output.error;
    size_t count = batch->occurrences.count;
    struct slog_section header = slog_section_empty(SLOG_TYPE_FRAME);
    header.flags = SLOG_REQUIRED;
    header.scale = duration_class;
    header.rows = count;
    slog_section_cover_time(&header, earliest_ns, latest_ns);
    if (!clear(encoder, count, batch->patterns.count) ||
        !group_records(encoder, batch, header.start_ns))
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
        if (!write_series(encoder, batch, group))
            return fail_memory(error);
    }
    pack_columns(encoder);
    return slog_section_put(&encoder->output, header);
}

void slog_frame_encoder_free(struct slog_frame_encoder *encoder) {
    if (!encoder)
        return;
    slog_section_encoder_free(&encoder->output);
    slog_row_encoder_free(&encoder->signatures);
    map_free(&encoder->timeline_numbers);
    free(encoder->timelines.items);
    free(encoder->placements.items);
    free(encoder->groups.items);
    free(encoder->gaps.items);
    free(encoder->group_numbers.items);
    free(encoder->order.items);
    free(encoder->slots.items);
    bytes_free(&encoder->index);
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        bytes_free(&encoder->series[series]);
    free(encoder);
}
