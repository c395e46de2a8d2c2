#include "slog/frames/framer.h"

#include "slog/format.h"
#include "slog/frames/encoder.h"

#include <stdlib.h>

enum { DURATION_CLASSES = 16, FRAME_TEXT_SIZE = 1 << 20 };

struct slog_framer {
    struct error *error;
    struct slog_frame_encoder *encoder;
    uint32_t frame_records;
    bool keeps_tiles_whole;
    int64_t latest_start_ns;
    struct slog_batch batches[DURATION_CLASSES];
};

struct slog_framer *slog_framer_new(struct slog_sink sink, uint32_t frame_records,
                                    struct error *error) {
    struct slog_framer *framer = calloc(1, sizeof *framer);
    if (framer)
        framer->encoder = slog_frame_encoder_new(sink, error);
    if (!framer || !framer->encoder) {
        free(framer);
        fail_memory(error);
        return NULL;
    }
    framer->error = error;
    framer->frame_records = frame_records ? frame_records : SLOG_FRAME_RECORDS;
    if (framer->frame_records > SLOG_MOST_ITEMS / 2)
        framer->frame_records = SLOG_MOST_ITEMS / 2;
    framer->latest_start_ns = -LIMIT_TIME_NS;
    return framer;
}

void slog_framer_keep_tiles_whole(struct slog_framer *framer) {
    framer->keeps_tiles_whole = true;
}

struct extent {
    int64_t earliest_ns, latest_ns, longest_ns;
};

/* An ambiguous message may end before it starts. */
static inline int64_t length_of(const struct slog_occurrence *occurrence) {
    return llabs(occurrence->end_ns - occurrence->start_ns);
}

static struct extent extent_of(const struct slog_batch *batch) {
    const struct slog_occurrence *each = batch->occurrences.items;
    size_t count = batch->occurrences.count;
    struct extent extent = {each[0].start_ns, each[count - 1].start_ns, 0};
    for (const struct slog_occurrence *end = each + count; each < end; each++) {
        if (UNLIKELY(each->end_ns < extent.earliest_ns))
            extent.earliest_ns = each->end_ns;
        extent.latest_ns = time_max(extent.latest_ns, each->end_ns);
        extent.longest_ns = time_max(extent.longest_ns, length_of(each));
    }
    return extent;
}

/* The span of the batch's starts, raised until at most half of the records are longer. */
static int64_t longest_to_keep(const struct slog_batch *batch, int64_t longest_ns) {
    const struct slog_occurrence *occurrences = batch->occurrences.items;
    size_t count = batch->occurrences.count;
    int64_t length = occurrences[count - 1].start_ns - occurrences[0].start_ns;
    for (; length < longest_ns; length = length * 2 + 1) {
        size_t longer = 0;
        for (size_t at = 0; at < count; at++)
            longer += length_of(&occurrences[at]) > length;
        if (longer <= count / 2)
            break;
    }
    return length;
}

static bool promote_long_records(struct slog_batch *batch, struct slog_batch *above,
                                 struct extent *extent) {
    int64_t length = longest_to_keep(batch, extent->longest_ns);
    if (length >= extent->longest_ns)
        return true;
    size_t kept = 0;
    for (size_t at = 0; at < batch->occurrences.count; at++) {
        const struct slog_occurrence *occurrence = &batch->occurrences.items[at];
        if (length_of(occurrence) <= length) {
            batch->occurrences.items[kept++] = *occurrence;
            continue;
        }
        mpelog_record record = slog_batch_record(batch, occurrence);
        if (!slog_batch_add(above, &record))
            return false;
    }
    batch->occurrences.count = kept;
    *extent = extent_of(batch);
    return true;
}

static bool write_batch(struct slog_framer *framer, int scale) {
    struct slog_batch *batch = &framer->batches[scale];
    slog_batch_attach_texts(batch);
    struct extent extent = extent_of(batch);
    bool written = scale + 1 == DURATION_CLASSES || framer->keeps_tiles_whole ||
                   promote_long_records(batch, batch + 1, &extent) || fail_memory(framer->error);
    written = written && slog_frame_encode(framer->encoder, batch, (uint8_t)scale,
                                           extent.earliest_ns, extent.latest_ns);
    slog_batch_clear(batch);
    return written;
}

static inline bool is_full(const struct slog_framer *framer, const struct slog_batch *batch) {
    return batch->occurrences.count >= framer->frame_records ||
           batch->texts.size >= FRAME_TEXT_SIZE;
}

__attribute__((noinline)) static bool write_full_batches(struct slog_framer *framer) {
    if (framer->keeps_tiles_whole)
        return true;
    for (int scale = 0; scale < DURATION_CLASSES && is_full(framer, &framer->batches[scale]);
         scale++)
        if (!write_batch(framer, scale))
            return false;
    return true;
}

__attribute__((flatten)) bool slog_framer_add(struct slog_framer *framer,
                                              const mpelog_record *record) {
    if (UNLIKELY(!time_within_limit(record->start_ns) || !time_within_limit(record->end_ns)))
        return fail(framer->error, "a record's time is past the limit of a log");
    if (UNLIKELY(record->start_ns < framer->latest_start_ns))
        return fail(framer->error, "the records of rank %d are out of order", record->rank);
    framer->latest_start_ns = record->start_ns;
    if (UNLIKELY(!slog_batch_add(&framer->batches[0], record)))
        return fail_memory(framer->error);
    return !UNLIKELY(is_full(framer, &framer->batches[0])) || write_full_batches(framer);
}

bool slog_framer_end_tile(struct slog_framer *framer) {
    framer->latest_start_ns = -LIMIT_TIME_NS;
    for (int scale = 0; scale < DURATION_CLASSES; scale++)
        if (framer->batches[scale].occurrences.count && !write_batch(framer, scale))
            return false;
    return true;
}

void slog_framer_free(struct slog_framer *framer) {
    if (!framer)
        return;
    for (size_t scale = 0; scale < DURATION_CLASSES; scale++)
        slog_batch_free(&framer->batches[scale]);
    slog_frame_encoder_free(framer->encoder);
    free(framer);
}
