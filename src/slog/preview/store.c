#include "slog/preview/store.h"

#include "slog/tables/table.h"

#include <stdlib.h>

enum {
    /* A short window reads a section of each timeline or group, so these are small. */
    SECTION_ROWS = 1024,
    /* Past this the sheets are written as they are, and readers add up the parts. */
    MOST_SHEET_CELLS = 1 << 17
};

struct cell {
    int64_t start_ns;
    struct amounts amounts;
};

/* The finest bins of one group. */
struct sheet {
    uint32_t scope;
    int32_t first_rank, last_rank;
    ARRAY_OF(struct cell) cells;
    struct map numbers; /* of cells plus one, by bin and name */
};

void store_start(struct preview_store *store, const struct slog_preview_plan *plan,
                 struct slog_sink sink, struct error *error) {
    store->plan = *plan;
    store->plan.start_ns = time_min(time_max(plan->start_ns, -LIMIT_TIME_NS), LIMIT_TIME_NS);
    store->plan.end_ns = time_max(time_min(plan->end_ns, LIMIT_TIME_NS), store->plan.start_ns + 1);
    store->table = slog_table_new(SLOG_TABLE_SHARE, sink, error);
    store->error = error;
    store->sheets = MAP_OF(struct sheet);
}

/* A name's neighbouring bins are alike, and rows are stored as differences. */
static int compare_rows(const void *left_item, const void *right_item) {
    const mpelog_share *left = left_item, *right = right_item;
    int order = THREE_WAY(timeline_key(left->first_rank, left->thread),
                          timeline_key(right->first_rank, right->thread));
    order = order ? order : THREE_WAY(left->name, right->name);
    return order ? order : THREE_WAY(left->start_ns, right->start_ns);
}

static void write_layer(struct preview_store *store, size_t layer) {
    mpelog_share *rows = store->layers[layer].items;
    size_t count = store->layers[layer].count;
    store->layers[layer].count = 0;
    if (count == 0 || store->error->failed)
        return;
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t index = 0; index < count; index++)
        slog_table_add(store->table, &rows[index]);
    slog_table_flush(store->table);
}

void store_put(struct preview_store *store, const mpelog_share *row) {
    uint8_t layer = layer_of(row->scope, row->grain);
    if (!ARRAY_PUSH(store->layers[layer], *row))
        fail_memory(store->error);
    if (store->layers[layer].count == SECTION_ROWS)
        write_layer(store, layer);
}

static int compare_cells(const void *left_item, const void *right_item) {
    const struct cell *left = left_item, *right = right_item;
    int order = THREE_WAY(left->start_ns, right->start_ns);
    return order ? order : THREE_WAY(left->amounts.name, right->amounts.name);
}

static void coarsen(struct sheet *sheet, uint32_t grain) {
    struct cell *cells = sheet->cells.items;
    for (size_t index = 0; index < sheet->cells.count; index++)
        cells[index].start_ns &= -grain_width(grain);
    qsort(cells, sheet->cells.count, sizeof *cells, compare_cells);
    size_t last = 0;
    for (size_t index = 1; index < sheet->cells.count; index++)
        if (compare_cells(&cells[last], &cells[index]) == 0)
            amounts_add(&cells[last].amounts, &cells[index].amounts);
        else
            cells[++last] = cells[index];
    sheet->cells.count = last + 1;
}

static mpelog_share row_of(const struct sheet *sheet, const struct cell *cell, uint32_t grain) {
    return share_with((mpelog_share){.start_ns = cell->start_ns,
                                     .width_ns = grain_width(grain),
                                     .first_rank = sheet->first_rank,
                                     .last_rank = sheet->last_rank,
                                     .scope = sheet->scope,
                                     .grain = grain},
                      &cell->amounts);
}

static void free_sheet(struct sheet *sheet) {
    free(sheet->cells.items);
    map_free(&sheet->numbers);
}

static void write_sheet(struct preview_store *store, struct sheet *sheet) {
    store->sheet_cells -= sheet->cells.count;
    map_free(&sheet->numbers);
    for (uint32_t grain = store->group_grains[sheet->scope];
         sheet->cells.count && grain <= store->top_grain; grain++) {
        coarsen(sheet, grain);
        for (size_t index = 0; index < sheet->cells.count; index++) {
            mpelog_share row = row_of(sheet, &sheet->cells.items[index], grain);
            store_put(store, &row);
        }
    }
    free_sheet(sheet);
}

static int compare_keys(const void *left, const void *right) {
    return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* They go in order of rank, so that each section has few. */
void store_settle(struct preview_store *store, int32_t first, int32_t last) {
    ARRAY_OF(uint64_t) keys = {0};
    size_t position = 0;
    uint64_t key;
    for (const struct sheet *sheet; (sheet = map_next(&store->sheets, &position, &key));)
        if (sheet->first_rank >= first && sheet->last_rank <= last && !ARRAY_PUSH(keys, key))
            fail_memory(store->error);
    if (keys.count)
        qsort(keys.items, keys.count, sizeof key, compare_keys);
    for (size_t index = 0; index < keys.count; index++) {
        struct sheet *sheet = map_find(&store->sheets, keys.items[index]);
        write_sheet(store, sheet);
        map_remove(&store->sheets, sheet);
    }
    free(keys.items);
}

static struct sheet *sheet_of(struct preview_store *store, uint32_t scope, int32_t rank) {
    int32_t size = scope_ranks(scope), first = rank & -size;
    struct sheet *sheet = map_insert(&store->sheets, (uint64_t)first * LAYER_SCOPES + scope);
    if (sheet && !sheet->numbers.value_size)
        *sheet = (struct sheet){.scope = scope,
                                .first_rank = first,
                                .last_rank = (int32_t)time_min(first + size, store->plan.ranks) - 1,
                                .numbers = MAP_OF(uint32_t)};
    return sheet;
}

void store_add(struct preview_store *store, uint32_t scope, int32_t rank, int64_t start_ns,
               const struct amounts *sums, size_t count) {
    struct sheet *sheet = sheet_of(store, scope, rank);
    uint64_t bin = (uint64_t)(start_ns >> 2 * store->group_grains[scope]);
    for (const struct amounts *each = sums; each < sums + count; each++) {
        uint32_t *number = sheet ? map_insert(&sheet->numbers, bin << 32 | each->name) : NULL;
        if (number && *number) {
            amounts_add(&sheet->cells.items[*number - 1].amounts, each);
        } else if (number && ARRAY_PUSH(sheet->cells, (struct cell){start_ns, *each})) {
            *number = (uint32_t)sheet->cells.count;
            store->sheet_cells++;
        } else {
            fail_memory(store->error);
        }
    }
    if (store->sheet_cells > MOST_SHEET_CELLS)
        store_settle(store, 0, INT32_MAX);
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
void store_pack(const struct preview_store *store, struct bytes *packed) {
    mpelog_share previous = {0};
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        for (size_t index = 0; index < store->layers[layer].count; index++)
            pack_row(packed, &store->layers[layer].items[index], &previous, IS_FINISHED);
    size_t position = 0;
    for (const struct sheet *sheet; (sheet = map_next(&store->sheets, &position, NULL));)
        for (size_t index = 0; index < sheet->cells.count; index++) {
            mpelog_share row =
                row_of(sheet, &sheet->cells.items[index], store->group_grains[sheet->scope]);
            pack_row(packed, &row, &previous, 0);
        }
}

void store_unpack(struct preview_store *store, struct cursor packed) {
    mpelog_share row = {0};
    while (cursor_left(&packed) && !store->error->failed) {
        bool is_finished = unpack_row(&packed, &row) & IS_FINISHED;
        struct amounts amounts = amounts_of_share(&row);
        if (packed.overrun || (!is_finished && (is_thread_scope(row.scope) ||
                                                row.grain != store->group_grains[row.scope])))
            fail(store->error, "a worker's preview arrived damaged");
        else if (is_finished)
            store_put(store, &row);
        else
            store_add(store, row.scope, row.first_rank, row.start_ns, &amounts, 1);
    }
}

void store_write(struct preview_store *store) {
    store_settle(store, 0, INT32_MAX);
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        write_layer(store, layer);
}

void store_free(struct preview_store *store) {
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        free(store->layers[layer].items);
    size_t position = 0;
    for (struct sheet *sheet; (sheet = map_next(&store->sheets, &position, NULL));)
        free_sheet(sheet);
    map_free(&store->sheets);
    slog_table_free(store->table);
}
