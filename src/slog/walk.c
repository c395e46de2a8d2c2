#include "slog/walk.h"

#include "model/record.h"

#include <stdlib.h>

struct slog_walk slog_walk_begin(mpelog_file *file, int type) {
    struct slog_walk walk = {.file = file, .type = type};
    for (size_t index = file->tops.count; index > 0; index--)
        if (!ARRAY_PUSH(walk.waiting, file->tops.items[index - 1]))
            slog_fail_memory(file);
    return walk;
}

void slog_walk_keep_scale(struct slog_walk *walk, uint8_t scale) {
    size_t kept = 0;
    for (size_t index = 0; index < walk->waiting.count; index++)
        if (walk->waiting.items[index].section.scale == scale)
            walk->waiting.items[kept++] = walk->waiting.items[index];
    walk->waiting.count = kept;
}

/* The entries go on the stack last first, so that they come off it in their own order. */
static void descend(struct slog_walk *walk) {
    size_t low = walk->waiting.count;
    slog_load_directory(walk->file, &walk->current, &walk->waiting);
    for (size_t high = walk->waiting.count; low + 1 < high; low++, high--) {
        struct slog_entry entry = walk->waiting.items[low];
        walk->waiting.items[low] = walk->waiting.items[high - 1];
        walk->waiting.items[high - 1] = entry;
    }
}

const struct slog_entry *slog_walk_next(struct slog_walk *walk) {
    if (walk->current.section.level > 0)
        descend(walk);
    while (walk->waiting.count && !walk->file->error.failed) {
        walk->current = walk->waiting.items[--walk->waiting.count];
        const struct slog_section *section = &walk->current.section;
        if ((walk->type == SLOG_ANY_TYPE || section->type == walk->type) &&
            (!walk->filter || slog_section_meets(section, walk->filter)) &&
            slog_count_visit(walk->file, &walk->current, &walk->visited_size))
            return &walk->current;
    }
    walk->current.section.level = 0;
    return NULL;
}

void slog_walk_end(struct slog_walk *walk) {
    free(walk->waiting.items);
}

static double part_in_window(const struct slog_section *section, const struct filter *filter) {
    double inside = (double)time_min(section->end_ns, filter->until_ns) -
                    (double)time_max(section->start_ns, filter->from_ns);
    double length = (double)section->end_ns - (double)section->start_ns;
    return inside < length && inside >= 0 ? inside / length : 1;
}

struct slog_estimate slog_estimate_rows(mpelog_file *file, int type, int scale,
                                        const struct filter *filter, uint64_t most_read) {
    struct slog_estimate estimate = {0};
    struct slog_walk walk = slog_walk_begin(file, type);
    walk.filter = filter;
    if (scale != SLOG_ANY_SCALE)
        slog_walk_keep_scale(&walk, (uint8_t)scale);
    for (const struct slog_entry *entry;
         estimate.read <= most_read && (entry = slog_walk_next(&walk));) {
        const struct slog_section *section = &entry->section;
        if (section->level > 0)
            continue;
        uint64_t rows = section->rows < SLOG_MOST_ITEMS ? section->rows : SLOG_MOST_ITEMS;
        estimate.read += rows;
        estimate.size += section->stored_size;
        estimate.wanted += (uint64_t)((double)rows * part_in_window(section, filter));
    }
    slog_walk_end(&walk);
    return estimate;
}
