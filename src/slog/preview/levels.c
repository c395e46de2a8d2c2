#include "slog/preview/levels.h"

#include "model/sweep.h"

#include <stdlib.h>

/* A bin's first sums are searched one by one. Further ones are appended, and sorted now and then.
 */
enum { SEARCHED_SUMS = 64 };

static int compare_sums(const void *left, const void *right) {
    return THREE_WAY(((const struct amounts *)left)->name, ((const struct amounts *)right)->name);
}

static void join_sums(struct tower_bin *bin) {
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

static inline struct amounts *sum_in(struct tower *tower, struct tower_bin *bin, uint32_t name) {
    for (size_t index = 0; index < bin->sums.count && index < SEARCHED_SUMS; index++)
        if (bin->sums.items[index].name == name)
            return &bin->sums.items[index];
    if (bin->sums.count >= 2 * (bin->distinct_sums + SEARCHED_SUMS))
        join_sums(bin);
    if (ARRAY_PUSH(bin->sums, (struct amounts){.name = name}))
        return &bin->sums.items[bin->sums.count - 1];
    fail_memory(tower->rules->store->error);
    return &tower->spare;
}

struct amounts *tower_sum(struct tower *tower, uint32_t name) {
    struct amounts *sum = sum_in(tower, tower->finest, name);
    if (sum != &tower->spare)
        tower->recent[name % TOWER_RECENT] = (uint8_t)(sum - tower->finest->sums.items);
    return sum;
}

static uint32_t grain_at(const struct tower *tower, size_t level) {
    return tower->rules->top_grain - (uint32_t)level;
}

static uint64_t crowd_of(const struct tower *tower, const struct tower_bin *bin) {
    return tower->rules->split_records * (uint64_t)time_max((int64_t)bin->sums.count, 1);
}

static void open_bins(struct tower *tower, int64_t at_ns) {
    for (; tower->open < tower->depth; tower->open++) {
        struct tower_bin *bin = tower->finest = &tower->bins.items[tower->open];
        int64_t width = grain_width(grain_at(tower, tower->open));
        bin->start_ns = at_ns & -width;
        bin->end_ns = bin->start_ns + width;
    }
    tower->next_look = tower->rules->has_thread_layers ? tower->rules->split_records : UINT64_MAX;
}

static bool make_room(struct tower *tower, size_t depth) {
    while (tower->bins.count < depth)
        if (!ARRAY_PUSH(tower->bins, (struct tower_bin){0}))
            return fail_memory(tower->rules->store->error);
    return true;
}

static int64_t within_run(const struct tower *tower, int64_t ns) {
    const struct slog_preview_plan *plan = &tower->rules->store->plan;
    return time_max(time_min(ns, plan->end_ns - 1), plan->start_ns);
}

bool tower_start(struct tower *tower, const struct tower_rules *rules, int32_t rank,
                 uint32_t thread, int64_t at_ns) {
    *tower = (struct tower){.rules = rules,
                            .rank = rank,
                            .thread = thread,
                            .depth = rules->top_grain - rules->feed_grain + 1};
    if (!make_room(tower, tower->depth))
        return false;
    open_bins(tower, within_run(tower, at_ns));
    return true;
}

static void place_instants(struct tower *tower, int64_t until_ns) {
    for (; tower->placed_instants < tower->instants.count; tower->placed_instants++) {
        const struct late_instant *instant = &tower->instants.items[tower->placed_instants];
        if (instant->at_ns >= until_ns)
            break;
        amounts_add(tower_sum(tower, instant->amounts.name), &instant->amounts);
        tower->finest->records++;
    }
    size_t left = tower->instants.count - tower->placed_instants;
    if (left < tower->placed_instants) {
        memcpy(tower->instants.items, tower->instants.items + tower->placed_instants,
               left * sizeof *tower->instants.items);
        tower->instants.count = left;
        tower->placed_instants = 0;
    }
}

/* A bin's rows wait in the one above it, until that is known to be worth splitting. */
static void hand_up(struct tower *tower, const struct tower_bin *bin, bool is_split) {
    struct preview_store *store = tower->rules->store;
    struct tower_bin *above = tower->open ? &tower->bins.items[tower->open - 1] : NULL;
    mpelog_share row = {.start_ns = bin->start_ns,
                        .width_ns = bin->end_ns - bin->start_ns,
                        .first_rank = tower->rank,
                        .last_rank = tower->rank,
                        .thread = tower->thread,
                        .scope = is_split ? MPELOG_SCOPE_THREAD : MPELOG_SCOPE_THREAD_FINEST,
                        .grain = grain_at(tower, tower->open)};
    for (size_t index = 0; index < bin->sums.count; index++) {
        const struct amounts *sum = &bin->sums.items[index];
        row = share_with(row, sum);
        if (!above) {
            store_put(store, &row);
            continue;
        }
        amounts_add(sum_in(tower, above, sum->name), sum);
        if (!ARRAY_PUSH(above->parts, row))
            fail_memory(store->error);
    }
    if (above) {
        above->records += bin->records;
        above->has_split_part |= is_split;
    }
}

static void close_bin(struct tower *tower) {
    const struct tower_rules *rules = tower->rules;
    struct preview_store *store = rules->store;
    struct tower_bin *bin = &tower->bins.items[--tower->open];
    uint32_t grain = grain_at(tower, tower->open);
    join_sums(bin);
    for (uint32_t scope = 0; scope < MPELOG_SCOPE_THREAD && bin->sums.count; scope++)
        if (store->group_grains[scope] == grain)
            store_add(store, scope, tower->rank, bin->start_ns, bin->sums.items, bin->sums.count);
    bool is_split = bin->parts.count && (bin->has_split_part || grain > rules->floor_grain ||
                                         bin->records >= crowd_of(tower, bin));
    for (size_t index = 0; is_split && index < bin->parts.count; index++)
        store_put(store, &bin->parts.items[index]);
    if (!is_split && grain <= rules->feed_grain)
        tower->depth = tower->open + 1;
    if (rules->has_thread_layers)
        hand_up(tower, bin, is_split);
    bin->records = bin->sums.count = bin->distinct_sums = bin->parts.count = 0;
    bin->has_split_part = false;
}

void tower_move(struct tower *tower, int64_t to_ns) {
    to_ns = within_run(tower, to_ns);
    if (to_ns < tower->finest->end_ns)
        return;
    if (tower->instants.count)
        place_instants(tower, tower->finest->end_ns);
    while (tower->open && tower->bins.items[tower->open - 1].end_ns <= to_ns)
        close_bin(tower);
    open_bins(tower, to_ns);
}

/* Time outside the run goes to the nearest bin, so that the preview adds up to the totals. */
void tower_spread(struct tower *tower, uint32_t name, int64_t from_ns, int64_t until_ns,
                  int64_t ns) {
    int64_t given = 0, length = until_ns - from_ns, last_ns = within_run(tower, until_ns - 1);
    for (tower_move(tower, from_ns); tower->finest->end_ns <= last_ns;
         tower_move(tower, tower->finest->end_ns)) {
        int64_t part = tower->finest->end_ns - from_ns;
        int64_t due = ns == length ? part : time_share(ns, part, length);
        if (due > given)
            tower_sum(tower, name)->ns += due - given;
        given = due;
    }
    if (ns > given)
        tower_sum(tower, name)->ns += ns - given;
}

/* What the bin holds cannot be parted any more. It becomes the first finer bin, which is therefore
 * longer than its grain. */
void tower_look(struct tower *tower, int64_t now_ns) {
    tower_move(tower, now_ns);
    join_sums(tower->finest);
    tower->next_look = crowd_of(tower, tower->finest);
    if (tower->finest->records < tower->next_look)
        return;
    tower->next_look = UINT64_MAX;
    if (grain_at(tower, tower->open - 1) == 0 || !make_room(tower, tower->open + 1))
        return;
    struct tower_bin *bin = &tower->bins.items[tower->open - 1], empty = bin[1];
    tower->depth++;
    open_bins(tower, time_max(within_run(tower, now_ns), bin->start_ns));
    bin[1].start_ns = bin->start_ns;
    bin[1].sums = bin->sums;
    bin[1].distinct_sums = bin->distinct_sums;
    bin->sums = empty.sums;
    bin->distinct_sums = 0;
}

void tower_close(struct tower *tower) {
    place_instants(tower, INT64_MAX);
    while (tower->open)
        close_bin(tower);
}

void tower_free(struct tower *tower) {
    for (size_t level = 0; level < tower->bins.count; level++) {
        free(tower->bins.items[level].sums.items);
        free(tower->bins.items[level].parts.items);
    }
    free(tower->bins.items);
    free(tower->instants.items);
}
