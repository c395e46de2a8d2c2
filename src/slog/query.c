/* Merges the frames that a query needs. A directory or frame is read only when the records reach
 * its start, so that memory follows the number of frames that overlap one instant. */
#include "slog/query.h"

#include "base/heap.h"
#include "model/record.h"
#include "slog/frames/decoder.h"
#include "slog/walk.h"

#include <stdlib.h>

struct open_frame {
    const mpelog_record *record;
    struct slog_frame_decoder *decoder;
    uint64_t offset; /* settles ties, so that every query gives them in the same order */
};

typedef ARRAY_OF(struct open_frame) open_frames;

static inline bool starts_earlier(const struct slog_entry *left, const struct slog_entry *right) {
    return left->section.start_ns < right->section.start_ns;
}

static inline bool comes_before(const struct open_frame *left, const struct open_frame *right) {
    int order = record_compare(left->record, right->record);
    return order ? order < 0 : left->offset < right->offset;
}

DEFINE_HEAP(waiting, slog_entries, starts_earlier)
DEFINE_HEAP(open_frames, open_frames, comes_before)

struct mpelog_query {
    mpelog_file *file;
    struct filter filter;
    bool *wanted_names;   /* set when reading starts */
    slog_entries waiting; /* frames and directories not read yet: a heap, by start */
    open_frames open;     /* a heap, by their next records */
    slog_entries listed;
    struct slog_frame_decoder *spare;
    bool trusts_flags;
    uint64_t visited_size;
};

mpelog_query *mpelog_query_open(mpelog_file *file) {
    mpelog_query *query = calloc(1, sizeof *query);
    if (!query) {
        slog_fail_memory(file);
        return NULL;
    }
    query->file = file;
    query->filter = filter_everything();
    return query;
}

static bool may_narrow(mpelog_query *query) {
    return query && (!query->wanted_names ||
                     slog_fail(query->file, "a query was narrowed after its first record"));
}

void mpelog_query_window(mpelog_query *query, int64_t from_ns, int64_t until_ns) {
    if (!may_narrow(query))
        return;
    query->filter.from_ns = from_ns;
    query->filter.until_ns = until_ns;
}

void mpelog_query_ranks(mpelog_query *query, int32_t first, int32_t last) {
    if (may_narrow(query) && !filter_add_ranks(&query->filter, first, last))
        slog_fail_memory(query->file);
}

void mpelog_query_name(mpelog_query *query, const char *glob) {
    if (may_narrow(query) && !filter_add_glob(&query->filter, glob))
        slog_fail_memory(query->file);
}

void mpelog_query_kinds(mpelog_query *query, uint32_t kinds) {
    if (may_narrow(query))
        query->filter.kinds = kinds;
}

void slog_query_trust_flags(mpelog_query *query) {
    if (may_narrow(query))
        query->trusts_flags = true;
}

mpelog_query *slog_query_filtered(mpelog_file *file, const struct filter *filter) {
    mpelog_query *query = mpelog_query_open(file);
    mpelog_query_window(query, filter->from_ns, filter->until_ns);
    mpelog_query_kinds(query, filter->kinds);
    if (query)
        query->filter.hides_default = filter->hides_default;
    for (size_t index = 0; index < filter->ranks.count; index++)
        mpelog_query_ranks(query, filter->ranks.items[index].first,
                           filter->ranks.items[index].last);
    for (size_t index = 0; index < filter->globs.count; index++) {
        mpelog_query_name(query, filter->globs.items[index].text);
        if (query && index < query->filter.globs.count)
            query->filter.globs.items[index].is_word = filter->globs.items[index].is_word;
    }
    return query;
}

static bool wait_for(mpelog_query *query, const slog_entries *entries) {
    for (size_t index = 0; index < entries->count; index++) {
        const struct slog_entry *entry = &entries->items[index];
        if (entry->section.type != SLOG_TYPE_FRAME ||
            !slog_section_meets(&entry->section, &query->filter))
            continue;
        if (!slog_count_visit(query->file, entry, &query->visited_size))
            return false;
        if (!waiting_push(&query->waiting, *entry))
            return slog_fail_memory(query->file);
    }
    return true;
}

/* Reads the top frame's next record, and moves the frame to its new place. */
static inline void step_top(mpelog_query *query) {
    struct open_frame top = query->open.items[0];
    top.record = slog_frame_next(top.decoder);
    if (top.record) {
        open_frames_replace_top(&query->open, top);
    } else {
        slog_frame_decoder_free(query->spare);
        query->spare = open_frames_pop(&query->open).decoder;
    }
}

static bool open_frame(mpelog_query *query, const struct slog_entry *entry) {
    if (!query->spare)
        query->spare = slog_frame_decoder_new(query->file);
    if (!query->spare)
        return slog_fail_memory(query->file);
    if (!slog_frame_load(query->spare, entry, &query->filter, query->wanted_names))
        return false;
    if (query->trusts_flags)
        slog_frame_stop_at_window(query->spare);
    struct open_frame frame = {slog_frame_next(query->spare), query->spare, entry->offset};
    if (!frame.record)
        return true;
    if (!open_frames_push(&query->open, frame))
        return slog_fail_memory(query->file);
    query->spare = NULL;
    return true;
}

static bool open_earliest(mpelog_query *query) {
    struct slog_entry entry = waiting_pop(&query->waiting);
    if (entry.section.level == 0)
        return open_frame(query, &entry);
    query->listed.count = 0;
    return slog_load_directory(query->file, &entry, &query->listed) &&
           wait_for(query, &query->listed);
}

static bool start_reading(mpelog_query *query) {
    mpelog_file *file = query->file;
    query->wanted_names = malloc(file->names.count + 1);
    if (!query->wanted_names)
        return slog_fail_memory(file);
    bool any = false;
    for (size_t id = 0; id < file->names.count; id++) {
        query->wanted_names[id] = filter_takes_name(&query->filter, &file->names.items[id]);
        any |= query->wanted_names[id];
    }
    if ((!any && query->filter.globs.count) || query->filter.from_ns > query->filter.until_ns)
        return true;
    return wait_for(query, &file->tops);
}

const mpelog_record *mpelog_query_next(mpelog_query *query) {
    if (!query || query->file->error.failed || (!query->wanted_names && !start_reading(query)))
        return NULL;
    if (query->open.count)
        step_top(query);
    while (query->waiting.count &&
           (query->open.count == 0 ||
            query->waiting.items[0].section.start_ns <= query->open.items[0].record->start_ns))
        if (!open_earliest(query))
            return NULL;
    return query->open.count && !query->file->error.failed ? query->open.items[0].record : NULL;
}

void mpelog_query_close(mpelog_query *query) {
    if (!query)
        return;
    for (size_t index = 0; index < query->open.count; index++)
        slog_frame_decoder_free(query->open.items[index].decoder);
    slog_frame_decoder_free(query->spare);
    free(query->open.items);
    free(query->waiting.items);
    free(query->listed.items);
    free(query->wanted_names);
    filter_free(&query->filter);
    free(query);
}
