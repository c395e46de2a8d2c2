#include "slog/frames/decoder.h"

#include "model/record.h"

#include <stdlib.h>

enum {
    ALL_SERIES = (1 << SLOG_SERIES_COUNT) - 1,
    CHANGING_SERIES = (1 << SLOG_SERIES_GAP) - 1,
    BLOCK_SIGNATURES = 64 /* stay in the cache while their columns are decoded */
};

/* A signature, whose record is updated in place and handed out. */
struct group {
    struct slog_signature signature;
    const uint8_t *series[SLOG_SERIES_COUNT];
    uint32_t count;
    bool wanted;
};

struct timeline {
    int64_t start_ns, end_ns;
};

struct slog_frame_decoder {
    mpelog_file *file;
    const struct filter *filter;
    struct slog_entry entry;
    const uint8_t *index;
    uint64_t left;
    int64_t message_end_ns, completed_ns;
    int64_t last_start_ns; /* of a record that is looked at */
    bool wants_ambiguous;
    ARRAY_OF(struct group) groups;
    ARRAY_OF(struct timeline) timelines;
    struct slog_body body;
};

struct slog_frame_decoder *slog_frame_decoder_new(mpelog_file *file) {
    struct slog_frame_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder)
        decoder->file = file;
    return decoder;
}

static bool read_signatures(struct slog_frame_decoder *decoder, const bool *wanted_names) {
    mpelog_file *file = decoder->file;
    const struct slog_section *header = &decoder->entry.section;
    size_t count = decoder->body.item_count;
    if (!ARRAY_RESERVE(decoder->groups, count) || !ARRAY_RESERVE(decoder->timelines, count))
        return slog_fail_memory(file);
    decoder->groups.count = count;
    struct slog_row_decoder rows = {0};
    slog_row_decoder_reset(&rows, &slog_signature_schema, &decoder->body);
    for (size_t at = 0; at < count; at++) {
        struct group *group = &decoder->groups.items[at];
        const mpelog_record *record = &group->signature.record;
        decoder->timelines.items[at] = (struct timeline){header->start_ns, header->start_ns};
        const char *field = NULL;
        if (at % BLOCK_SIGNATURES == 0) {
            size_t block = (size_t)time_min(BLOCK_SIGNATURES, (int64_t)(count - at));
            memset(group, 0, block * sizeof *group);
            field = slog_rows_decode(&rows, &group->signature, sizeof *group, block);
        }
        if (!field)
            field = record_past_limit(record);
        if (!field && record->name >= file->names.count)
            field = "name";
        if (!field && (record->rank < header->first_rank || record->rank > header->last_rank ||
                       record->rank >= file->run.ranks))
            field = "rank";
        if (!field && group->signature.timeline >= count)
            field = "timeline";
        if (field)
            return slog_damaged(file, &decoder->entry, "has a record whose %s is out of range",
                                field);
        group->wanted = (!wanted_names || wanted_names[record->name]) &&
                        decoder->filter->kinds >> record->kind & 1 &&
                        filter_meets_ranks(decoder->filter, record->rank, record->rank);
        decoder->wants_ambiguous |= group->wanted && record->flags & MPELOG_AMBIGUOUS;
    }
    return true;
}

static bool count_records(struct slog_frame_decoder *decoder) {
    struct cursor index = decoder->body.columns[SLOG_COLUMN_INDEX];
    decoder->index = index.at;
    for (uint64_t left = decoder->entry.section.rows; left > 0; left--) {
        uint64_t group = cursor_varint(&index);
        if (group >= decoder->groups.count)
            return false;
        decoder->groups.items[group].count++;
    }
    return !index.overrun && cursor_left(&index) == 0;
}

/* A varint ends at a byte below 0x80, so those can be counted eight at a time. */
static bool skip_varints(struct cursor *in, uint32_t count) {
    while (count >= 8 && cursor_left(in) >= 8) {
        uint64_t word;
        memcpy(&word, in->at, sizeof word);
        count -= (uint32_t)((~word >> 7 & 0x0101010101010101U) * 0x0101010101010101U >> 56);
        in->at += sizeof word;
    }
    while (count > 0 && cursor_left(in))
        count -= *in->at++ < 0x80;
    return count == 0;
}

/* Finds each group's part of each series. That it is all there spares later reads their checks. */
static bool find_series(struct slog_frame_decoder *decoder) {
    struct cursor *columns = &decoder->body.columns[SLOG_COLUMN_SERIES];
    for (size_t at = 0; at < decoder->groups.count; at++) {
        struct group *group = &decoder->groups.items[at];
        for (uint32_t left = group->signature.form & ALL_SERIES; left; left &= left - 1) {
            int series = __builtin_ctz(left);
            group->series[series] = columns[series].at;
            if (!skip_varints(&columns[series], group->count))
                return false;
        }
    }
    for (int series = 0; series < SLOG_SERIES_COUNT; series++)
        if (cursor_left(&columns[series]))
            return false;
    return true;
}

bool slog_frame_load(struct slog_frame_decoder *decoder, const struct slog_entry *entry,
                     const struct filter *filter, const bool *wanted_names) {
    decoder->entry = *entry;
    decoder->filter = filter;
    decoder->last_start_ns = INT64_MAX;
    decoder->wants_ambiguous = false;
    decoder->left = 0;
    decoder->message_end_ns = decoder->completed_ns = entry->section.start_ns;
    if (!slog_load(decoder->file, entry, &slog_signature_schema, &decoder->body) ||
        !read_signatures(decoder, wanted_names))
        return false;
    if (!time_within_limit(entry->section.start_ns) || !time_within_limit(entry->section.end_ns))
        return slog_damaged(decoder->file, entry, "has times past the limit");
    if (!count_records(decoder) || !find_series(decoder))
        return slog_damaged(decoder->file, entry, "has columns that do not fit its records");
    decoder->left = entry->section.rows;
    return true;
}

void slog_frame_stop_at_window(struct slog_frame_decoder *decoder) {
    if (!decoder->wants_ambiguous)
        decoder->last_start_ns = decoder->filter->until_ns;
}

static inline uint64_t take(const uint8_t **at) {
    const uint8_t *in = *at;
    uint64_t value = *in & 0x7f;
    for (unsigned shift = 7; *in++ >= 0x80; shift += 7)
        value |= (uint64_t)(*in & 0x7f) << (shift & 63);
    *at = in;
    return value;
}

static inline int64_t take_unsigned(struct group *group, enum slog_series series, int64_t base) {
    if (!(group->signature.form >> series & 1))
        return base;
    return wrapping_add(base, (int64_t)take(&group->series[series]));
}

static inline int64_t take_signed(struct group *group, enum slog_series series, int64_t base) {
    if (!(group->signature.form >> series & 1))
        return base;
    return wrapping_add(base, unzigzag(take(&group->series[series])));
}

static void take_changes(struct group *group) {
    mpelog_record *record = &group->signature.record;
    record->tag = (int32_t)take_signed(group, SLOG_SERIES_TAG, record->tag);
    record->bytes = take_signed(group, SLOG_SERIES_BYTES, record->bytes);
    record->calls = (uint64_t)take_signed(group, SLOG_SERIES_CALLS, (int64_t)record->calls);
    record->value = take_signed(group, SLOG_SERIES_VALUE, record->value);
    record->end_value = take_signed(group, SLOG_SERIES_END_VALUE, record->end_value);
    record->inside_ns = take_signed(group, SLOG_SERIES_INSIDE, record->inside_ns);
}

static inline void take_times(struct slog_frame_decoder *decoder, struct group *group) {
    mpelog_record *record = &group->signature.record;
    struct timeline *timeline = &decoder->timelines.items[group->signature.timeline];
    uint32_t form = group->signature.form;
    int64_t start = take_unsigned(
        group, SLOG_SERIES_GAP, form & SLOG_FORM_AFTER_END ? timeline->end_ns : timeline->start_ns);
    record->start_ns = timeline->start_ns = start;
    record->end_ns = take_unsigned(group, SLOG_SERIES_DURATION,
                                   form & SLOG_FORM_SAME_END ? decoder->message_end_ns : start);
    *(record->kind == MPELOG_MESSAGE ? &decoder->message_end_ns : &timeline->end_ns) =
        record->end_ns;
    if (record->fields & MPELOG_HAS_POSTED)
        record->posted_ns = take_signed(group, SLOG_SERIES_POSTED, start);
    if (record->fields & MPELOG_HAS_COMPLETED)
        record->completed_ns = decoder->completed_ns =
            take_signed(group, SLOG_SERIES_COMPLETED,
                        form & SLOG_FORM_SAME_COMPLETED ? decoder->completed_ns : start);
}

const mpelog_record *slog_frame_next(struct slog_frame_decoder *decoder) {
    while (decoder->left > 0) {
        decoder->left--;
        struct group *group = &decoder->groups.items[take(&decoder->index)];
        take_times(decoder, group);
        if (group->signature.form & CHANGING_SERIES)
            take_changes(group);
        const mpelog_record *record = &group->signature.record;
        int64_t earliest = record_earliest(record), latest = record_latest(record);
        if (earliest < decoder->entry.section.start_ns || latest > decoder->entry.section.end_ns) {
            slog_damaged(decoder->file, &decoder->entry, "has a record outside its bounds");
            decoder->left = 0;
        } else if (group->wanted && filter_meets_time(decoder->filter, earliest, latest)) {
            return record;
        } else if (record->start_ns > decoder->last_start_ns) {
            decoder->left = 0;
        }
    }
    return NULL;
}

void slog_frame_decoder_free(struct slog_frame_decoder *decoder) {
    if (!decoder)
        return;
    free(decoder->groups.items);
    free(decoder->timelines.items);
    bytes_free(&decoder->body.bytes);
    free(decoder);
}
