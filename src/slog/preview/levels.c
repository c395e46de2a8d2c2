#include "slog/preview/levels.h"

#include "model/record.h"

#include <stdlib.h>

/* A bin's first sums are searched one by one. Later ones are appended, and joined now and then. */
enum { SEARCHED_SUMS = 64 };

static int compare_sums(const void *left, const void *right) {
    return THREE_WAY(((const struct amounts *)left)->name, ((const struct amounts *)right)->name);
}

static void join_sums(struct preview_bin *bin) {
    struct amounts *sums = bin->sums.items;
    if (bin->sums.count <= SEARCHED_SUMS || bin->sums.count == bin->distinct_sums)
        return;
    qsort(sums, bin->sums.count, sizeof *sums, compare_sums);
    size_t last = 0;
    for (size_t index = 1; index < bin->sums.count; index++)
        if (sums[index].name == sums[last].name)
            amounts_add(&sums[last], &sums[index]);
        else
            sums[++last] = sums[index];
    bin->distinct_sums = bin->sums.count = last + 1;
}

static inline struct amounts *sum_in(struct preview_levels *levels, struct preview_bin *bin,
                                     uint32_t name) {
    for (size_t index = 0; index < bin->sums.count && index < SEARCHED_SUMS; index++)
        if (bin->sums.items[index].name == name)
            return &bin->sums.items[index];
    if (bin->sums.count >= 2 * (bin->distinct_sums + SEARCHED_SUMS))
        join_sums(bin);
    if (ARRAY_PUSH(bin->sums, (struct amounts){.name = name}))
        return &bin->sums.items[bin->sums.count - 1];
    fail_memory(levels->preview->error);
    return &levels->spare;
}

struct amounts *levels_sum(struct preview_levels *levels, uint32_t name) {
    struct amounts *sum = sum_in(levels, levels->finest, name);
    if (sum != &levels->spare)
        levels->recent[name % RECENT_SUMS] = (uint8_t)(sum - levels->finest->sums.items);
    return sum;
}

static uint32_t grain_at(const struct preview_levels *levels, size_t level) {
    return levels->preview->level_rules.top_grain - (uint32_t)level;
}

static uint64_t split_threshold(const struct preview_levels *levels,
                                const struct preview_bin *bin) {
    return levels->preview->level_rules.split_records *
           (uint64_t)time_max((int64_t)bin->sums.count, 1);
}

static void open_bins(struct preview_levels *levels, int64_t at_ns) {
    for (; levels->open < levels->depth; levels->open++) {
        struct preview_bin *bin = levels->finest = &levels->bins.items[levels->open];
        int64_t width = grain_width(grain_at(levels, levels->open));
        bin->start_ns = at_ns & -width;
        bin->end_ns = bin->start_ns + width;
    }
    const struct level_rules *rules = &levels->preview->level_rules;
    levels->next_split_test = rules->has_thread_layers ? rules->split_records : UINT64_MAX;
}

static bool make_room(struct preview_levels *levels, size_t depth) {
    while (levels->bins.count < depth)
        if (!ARRAY_PUSH(levels->bins, (struct preview_bin){0}))
            return fail_memory(levels->preview->error);
    return true;
}

static int64_t within_run(const struct preview_levels *levels, int64_t ns) {
    const struct slog_preview_plan *plan = &levels->preview->plan;
    return time_max(time_min(ns, plan->end_ns - 1), plan->start_ns);
}

bool levels_start(struct preview_levels *levels, struct slog_preview *preview, int32_t rank,
                  uint32_t thread, int64_t at_ns) {
    const struct level_rules *rules = &preview->level_rules;
    *levels = (struct preview_levels){.preview = preview,
                                      .rank = rank,
                                      .thread = thread,
                                      .depth = rules->top_grain - rules->group_grain + 1};
    if (!make_room(levels, levels->depth))
        return false;
    open_bins(levels, within_run(levels, at_ns));
    return true;
}

static void place_instants(struct preview_levels *levels, int64_t until_ns) {
    for (; levels->placed_instants < levels->instants.count; levels->placed_instants++) {
        const struct waiting_instant *instant = &levels->instants.items[levels->placed_instants];
        if (instant->at_ns >= until_ns)
            break;
        amounts_add(levels_sum(levels, instant->amounts.name), &instant->amounts);
        levels->finest->records++;
    }
    size_t left = levels->instants.count - levels->placed_instants;
    if (left < levels->placed_instants) {
        memcpy(levels->instants.items, levels->instants.items + levels->placed_instants,
               left * sizeof *levels->instants.items);
        levels->instants.count = left;
        levels->placed_instants = 0;
    }
}

/* A bin's rows wait in the one above it, until that is known to be worth splitting. */
static void add_to_bin_above(struct preview_levels *levels, const struct preview_bin *bin,
                             bool is_split) {
    struct slog_preview *preview = levels->preview;
    struct preview_bin *above = levels->open ? &levels->bins.items[levels->open - 1] : NULL;
    mpelog_share row = {.start_ns = bin->start_ns,
                        .width_ns = bin->end_ns - bin->start_ns,
                        .first_rank = levels->rank,
                        .last_rank = levels->rank,
                        .thread = levels->thread,
                        .scope = is_split ? MPELOG_SCOPE_THREAD : MPELOG_SCOPE_THREAD_FINEST,
                        .grain = grain_at(levels, levels->open)};
    for (size_t index = 0; index < bin->sums.count; index++) {
        const struct amounts *sum = &bin->sums.items[index];
        row = share_with(row, sum);
        if (!above) {
            slog_preview_add_row(preview, &row);
            continue;
        }
        amounts_add(sum_in(levels, above, sum->name), sum);
        if (!ARRAY_PUSH(above->parts, row))
            fail_memory(preview->error);
    }
    if (above) {
        above->records += bin->records;
        above->has_split_part |= is_split;
    }
}

static void close_bin(struct preview_levels *levels) {
    struct slog_preview *preview = levels->preview;
    const struct level_rules *rules = &preview->level_rules;
    struct preview_bin *bin = &levels->bins.items[--levels->open];
    uint32_t grain = grain_at(levels, levels->open);
    join_sums(bin);
    for (uint32_t scope = 0; scope < MPELOG_SCOPE_THREAD && bin->sums.count; scope++)
        if (preview->group_grains[scope] == grain)
            slog_preview_add_to_group(preview, scope, levels->rank, bin->start_ns, bin->sums.items,
                                      bin->sums.count);
    bool is_split = bin->parts.count && (bin->has_split_part || grain > rules->floor_grain ||
                                         bin->records >= split_threshold(levels, bin));
    for (size_t index = 0; is_split && index < bin->parts.count; index++)
        slog_preview_add_row(preview, &bin->parts.items[index]);
    if (!is_split && grain <= rules->group_grain)
        levels->depth = levels->open + 1;
    if (rules->has_thread_layers)
        add_to_bin_above(levels, bin, is_split);
    bin->records = bin->sums.count = bin->distinct_sums = bin->parts.count = 0;
    bin->has_split_part = false;
}

void levels_advance(struct preview_levels *levels, int64_t to_ns) {
    to_ns = within_run(levels, to_ns);
    if (to_ns < levels->finest->end_ns)
        return;
    if (levels->instants.count)
        place_instants(levels, levels->finest->end_ns);
    while (levels->open && levels->bins.items[levels->open - 1].end_ns <= to_ns)
        close_bin(levels);
    open_bins(levels, to_ns);
}

/* Time outside the run goes to the nearest bin, so that the preview adds up to the totals. */
void levels_spread_time(struct preview_levels *levels, uint32_t name, int64_t from_ns,
                        int64_t until_ns, int64_t ns) {
    int64_t given = 0, length = until_ns - from_ns, last_ns = within_run(levels, until_ns - 1);
    for (levels_advance(levels, from_ns); levels->finest->end_ns <= last_ns;
         levels_advance(levels, levels->finest->end_ns)) {
        int64_t part = levels->finest->end_ns - from_ns;
        int64_t due = time_share(ns, part, length);
        if (due > given)
            levels_sum(levels, name)->ns += due - given;
        given = due;
    }
    if (ns > given)
        levels_sum(levels, name)->ns += ns - given;
}

/* What the bin holds cannot be parted any more. It becomes the first finer bin, which is therefore
 * longer than its grain. */
void levels_split_if_full(struct preview_levels *levels, int64_t now_ns) {
    levels_advance(levels, now_ns);
    join_sums(levels->finest);
    levels->next_split_test = split_threshold(levels, levels->finest);
    if (levels->finest->records < levels->next_split_test)
        return;
    levels->next_split_test = UINT64_MAX;
    if (grain_at(levels, levels->open - 1) == 0 || !make_room(levels, levels->open + 1))
        return;
    struct preview_bin *bin = &levels->bins.items[levels->open - 1], empty = bin[1];
    levels->depth++;
    open_bins(levels, time_max(within_run(levels, now_ns), bin->start_ns));
    bin[1].start_ns = bin->start_ns;
    bin[1].sums = bin->sums;
    bin[1].distinct_sums = bin->distinct_sums;
    bin->sums = empty.sums;
    bin->distinct_sums = 0;
}

void levels_close(struct preview_levels *levels) {
    place_instants(levels, INT64_MAX);
    while (levels->open)
        close_bin(levels);
}

void levels_free(struct preview_levels *levels) {
    for (size_t level = 0; level < levels->bins.count; level++) {
        free(levels->bins.items[level].sums.items);
        free(levels->bins.items[level].parts.items);
    }
    free(levels->bins.items);
    free(levels->instants.items);
}
