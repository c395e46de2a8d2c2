#include "slog/preview/preview.h"

#include "slog/tables/table.h"

#include <stdlib.h>

/* A row takes about four bytes, so these keep the preview to a few percent of the file. */
enum {
    LEAST_DETAILED_RECORDS = 1 << 19, /* fewer are quickly read themselves */
    JOB_BIN_RECORDS = 1024,
    GROUP_BIN_RECORDS = 256,
    FLOOR_BIN_RECORDS = 4096,
    MOST_JOB_BINS = 1024,
    MOST_GROUP_BINS = 2048,
    LEAST_GROUPS = 17
};

enum {
    NO_GRAIN = LAYER_GRAINS,
    /* A short window reads a section of each timeline or group, so these are small. */
    SECTION_ROWS = 1024,
    /* Past this the groups are written as they are, and readers add up the parts. */
    MOST_GROUP_CELLS = 1 << 17
};

struct cell {
    int64_t start_ns;
    struct amounts amounts;
};

/* The finest bins of one group. */
struct group {
    uint32_t scope;
    int32_t first_rank, last_rank;
    ARRAY_OF(struct cell) cells;
    struct map numbers; /* of cells plus one, by bin and name */
};

/* The finest grain that gives the run no more bins than that. */
static uint32_t grain_for(const struct slog_preview_plan *plan, uint64_t bins, uint64_t most_bins) {
    bins = bins < 2 ? 2 : bins < most_bins ? bins : most_bins;
    uint32_t grain = 0;
    while (grain < LAYER_COARSEST_GRAIN &&
           (uint64_t)(((plan->end_ns - 1) >> 2 * grain) - (plan->start_ns >> 2 * grain)) >= bins)
        grain++;
    return grain;
}

static void choose_grains(struct slog_preview *preview) {
    struct level_rules *rules = &preview->level_rules;
    const struct slog_preview_plan *plan = &preview->plan;
    uint64_t ranks = (uint64_t)time_max(plan->ranks, 1);
    preview->top_grain = grain_for(plan, 2, 2);
    preview->group_grains[MPELOG_SCOPE_JOB] = grain_for(
        plan, plan->job_bins ? plan->job_bins : plan->records / JOB_BIN_RECORDS, MOST_JOB_BINS);
    *rules = (struct level_rules){
        .has_thread_layers = plan->records >= LEAST_DETAILED_RECORDS,
        .floor_grain = grain_for(plan, plan->records / ranks / FLOOR_BIN_RECORDS, MOST_JOB_BINS),
        .group_grain = preview->group_grains[MPELOG_SCOPE_JOB],
        /* The more rows share a reader's budget, the sooner it needs the preview. */
        .split_records = ranks <= 4    ? 256
                         : ranks <= 16 ? 128
                                       : 64};
    for (uint32_t scope = MPELOG_SCOPE_JOB + 1; scope < MPELOG_SCOPE_THREAD; scope++) {
        uint64_t groups = (ranks - 1) / (uint64_t)scope_ranks(scope) + 1;
        preview->group_grains[scope] =
            rules->has_thread_layers && groups >= LEAST_GROUPS
                ? grain_for(plan, plan->records / groups / GROUP_BIN_RECORDS, MOST_GROUP_BINS)
                : NO_GRAIN;
        rules->group_grain = (uint32_t)time_min(rules->group_grain, preview->group_grains[scope]);
    }
    if (rules->has_thread_layers)
        rules->group_grain = (uint32_t)time_min(rules->group_grain, rules->floor_grain);
    rules->top_grain = rules->has_thread_layers ? preview->top_grain : rules->group_grain;
}

void slog_preview_start(struct slog_preview *preview, const struct slog_preview_plan *plan,
                        struct slog_sink sink, struct error *error) {
    preview->plan = *plan;
    preview->plan.start_ns = time_min(time_max(plan->start_ns, -LIMIT_TIME_NS), LIMIT_TIME_NS);
    preview->plan.end_ns =
        time_max(time_min(plan->end_ns, LIMIT_TIME_NS), preview->plan.start_ns + 1);
    preview->table = slog_table_new(MPELOG_TABLE_SHARE, sink, error);
    preview->error = error;
    preview->groups = MAP_OF(struct group);
    choose_grains(preview);
}

/* A name's neighbouring bins are alike, and rows are stored as differences. */
static int compare_rows(const void *left_item, const void *right_item) {
    const mpelog_share *left = left_item, *right = right_item;
    int order = THREE_WAY(timeline_key(left->first_rank, left->thread),
                          timeline_key(right->first_rank, right->thread));
    order = order ? order : THREE_WAY(left->name, right->name);
    return order ? order : THREE_WAY(left->start_ns, right->start_ns);
}

static void write_layer(struct slog_preview *preview, size_t layer) {
    mpelog_share *rows = preview->layers[layer].items;
    size_t count = preview->layers[layer].count;
    preview->layers[layer].count = 0;
    if (count == 0 || preview->error->failed)
        return;
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t index = 0; index < count; index++)
        slog_table_add(preview->table, &rows[index]);
    slog_table_flush(preview->table);
}

void slog_preview_add_row(struct slog_preview *preview, const mpelog_share *row) {
    uint8_t layer = layer_of(row->scope, row->grain);
    if (!ARRAY_PUSH(preview->layers[layer], *row))
        fail_memory(preview->error);
    if (preview->layers[layer].count == SECTION_ROWS)
        write_layer(preview, layer);
}

static int compare_cells(const void *left_item, const void *right_item) {
    const struct cell *left = left_item, *right = right_item;
    int order = THREE_WAY(left->start_ns, right->start_ns);
    return order ? order : THREE_WAY(left->amounts.name, right->amounts.name);
}

static void coarsen(struct group *group, uint32_t grain) {
    struct cell *cells = group->cells.items;
    for (size_t index = 0; index < group->cells.count; index++)
        cells[index].start_ns &= -grain_width(grain);
    qsort(cells, group->cells.count, sizeof *cells, compare_cells);
    size_t last = 0;
    for (size_t index = 1; index < group->cells.count; index++)
        if (compare_cells(&cells[last], &cells[index]) == 0)
            amounts_add(&cells[last].amounts, &cells[index].amounts);
        else
            cells[++last] = cells[index];
    group->cells.count = last + 1;
}

static mpelog_share row_of(const struct group *group, const struct cell *cell, uint32_t grain) {
    return share_with((mpelog_share){.start_ns = cell->start_ns,
                                     .width_ns = grain_width(grain),
                                     .first_rank = group->first_rank,
                                     .last_rank = group->last_rank,
                                     .scope = group->scope,
                                     .grain = grain},
                      &cell->amounts);
}

static void free_group(struct group *group) {
    free(group->cells.items);
    map_free(&group->numbers);
}

static void write_group(struct slog_preview *preview, struct group *group) {
    preview->group_cells -= group->cells.count;
    map_free(&group->numbers);
    for (uint32_t grain = preview->group_grains[group->scope];
         group->cells.count && grain <= preview->top_grain; grain++) {
        coarsen(group, grain);
        for (size_t index = 0; index < group->cells.count; index++) {
            mpelog_share row = row_of(group, &group->cells.items[index], grain);
            slog_preview_add_row(preview, &row);
        }
    }
    free_group(group);
}

/* They go in order of rank, so that each section has few. */
void slog_preview_close_groups(struct slog_preview *preview, int32_t first, int32_t last) {
    ARRAY_OF(uint64_t) keys = {0};
    size_t position = 0;
    uint64_t key;
    for (const struct group *group; (group = map_next(&preview->groups, &position, &key));)
        if (group->first_rank >= first && group->last_rank <= last && !ARRAY_PUSH(keys, key))
            fail_memory(preview->error);
    ARRAY_SORT(keys, compare_uint64);
    for (size_t index = 0; index < keys.count; index++) {
        struct group *group = map_find(&preview->groups, keys.items[index]);
        write_group(preview, group);
        map_remove(&preview->groups, group);
    }
    free(keys.items);
}

static struct group *group_of(struct slog_preview *preview, uint32_t scope, int32_t rank) {
    int32_t size = scope_ranks(scope), first = rank & -size;
    struct group *group = map_insert(&preview->groups, (uint64_t)first * LAYER_SCOPES + scope);
    if (group && !group->numbers.value_size)
        *group =
            (struct group){.scope = scope,
                           .first_rank = first,
                           .last_rank = (int32_t)time_min(first + size, preview->plan.ranks) - 1,
                           .numbers = MAP_OF(uint32_t)};
    return group;
}

void slog_preview_add_to_group(struct slog_preview *preview, uint32_t scope, int32_t rank,
                               int64_t start_ns, const struct amounts *sums, size_t count) {
    struct group *group = group_of(preview, scope, rank);
    uint64_t bin = (uint64_t)(start_ns >> 2 * preview->group_grains[scope]);
    for (const struct amounts *each = sums; each < sums + count; each++) {
        uint32_t *number = group ? map_insert(&group->numbers, bin << 32 | each->name) : NULL;
        if (number && *number) {
            amounts_add(&group->cells.items[*number - 1].amounts, each);
        } else if (number && ARRAY_PUSH(group->cells, (struct cell){start_ns, *each})) {
            *number = (uint32_t)group->cells.count;
            preview->group_cells++;
        } else {
            fail_memory(preview->error);
        }
    }
    if (preview->group_cells > MOST_GROUP_CELLS)
        slog_preview_close_groups(preview, 0, INT32_MAX);
}

enum { IS_FINISHED = 1, HAS_INSTANTS = 2, IS_ELSEWHERE = 4 };

static void pack_row(struct bytes *packed, const mpelog_share *row, mpelog_share *previous,
                     unsigned form) {
    if (row->events || row->readings)
        form |= HAS_INSTANTS;
    if (row->first_rank != previous->first_rank || row->last_rank != previous->last_rank ||
        row->thread != previous->thread || row->scope != previous->scope ||
        row->grain != previous->grain || row->width_ns != previous->width_ns)
        form |= IS_ELSEWHERE;
    bytes_varint(packed, (uint64_t)row->name << 3 | form);
    if (form & IS_ELSEWHERE) {
        bytes_varint(packed, layer_of(row->scope, row->grain));
        bytes_varint(packed, (uint64_t)row->first_rank);
        bytes_varint(packed, (uint64_t)row->last_rank);
        bytes_varint(packed, row->thread);
        bytes_varint(packed, (uint64_t)row->width_ns);
    }
    bytes_signed(packed,
                 (row->start_ns >> 2 * row->grain) - (previous->start_ns >> 2 * row->grain));
    bytes_signed(packed, row->exclusive_ns);
    if (form & HAS_INSTANTS) {
        bytes_varint(packed, row->events);
        bytes_varint(packed, row->readings);
        bytes_signed(packed, row->least);
        bytes_signed(packed, row->most);
    }
    *previous = *row;
}

/* Changes the previous row into the next, and returns its form. */
static unsigned unpack_row(struct cursor *in, mpelog_share *row) {
    uint64_t form = cursor_varint(in);
    struct amounts amounts = {.name = (uint32_t)(form >> 3)};
    if (form & IS_ELSEWHERE) {
        uint8_t layer = (uint8_t)cursor_varint(in);
        row->scope = layer / LAYER_GRAINS;
        row->grain = layer % LAYER_GRAINS;
        row->first_rank = (int32_t)cursor_varint(in);
        row->last_rank = (int32_t)cursor_varint(in);
        row->thread = (uint32_t)cursor_varint(in);
        row->width_ns = (int64_t)cursor_varint(in);
    }
    int64_t bin = wrapping_add(row->start_ns >> 2 * row->grain, cursor_signed(in));
    row->start_ns = (int64_t)((uint64_t)bin << 2 * row->grain);
    amounts.ns = cursor_signed(in);
    if (form & HAS_INSTANTS) {
        amounts.events = cursor_varint(in);
        amounts.readings = cursor_varint(in);
        amounts.least = cursor_signed(in);
        amounts.most = cursor_signed(in);
    }
    *row = share_with(*row, &amounts);
    return (unsigned)form;
}

/* Rows that do not fill a section travel too, or each light rank would have sections of its own. */
void slog_preview_pack(const struct slog_preview *preview, struct bytes *packed) {
    mpelog_share previous = {0};
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        for (size_t index = 0; index < preview->layers[layer].count; index++)
            pack_row(packed, &preview->layers[layer].items[index], &previous, IS_FINISHED);
    FOR_EACH_VALUE(const struct group, group, &preview->groups)
        for (size_t index = 0; index < group->cells.count; index++) {
            mpelog_share row =
                row_of(group, &group->cells.items[index], preview->group_grains[group->scope]);
            pack_row(packed, &row, &previous, 0);
        }
}

void slog_preview_unpack(struct slog_preview *preview, struct cursor packed) {
    mpelog_share row = {0};
    while (cursor_left(&packed) && !preview->error->failed) {
        bool is_finished = unpack_row(&packed, &row) & IS_FINISHED;
        struct amounts amounts = amounts_of_share(&row);
        if (packed.overrun || (!is_finished && (is_thread_scope(row.scope) ||
                                                row.grain != preview->group_grains[row.scope])))
            fail(preview->error, "a worker's preview arrived damaged");
        else if (is_finished)
            slog_preview_add_row(preview, &row);
        else
            slog_preview_add_to_group(preview, row.scope, row.first_rank, row.start_ns, &amounts,
                                      1);
    }
}

void slog_preview_finish(struct slog_preview *preview) {
    slog_preview_close_groups(preview, 0, INT32_MAX);
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        write_layer(preview, layer);
}

void slog_preview_free(struct slog_preview *preview) {
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        free(preview->layers[layer].items);
    FOR_EACH_VALUE(struct group, group, &preview->groups)
        free_group(group);
    map_free(&preview->groups);
    slog_table_free(preview->table);
}
