#include "tools/mpelog/views/info_placement.h"

#include "analysis/placement.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/table.h"
#include "tools/mpelog/files/selection.h"

enum { SHOWN_VALUES = 4 };

struct value_line {
    const char *value;
    struct rank_list ranks;
};

/* Returns whether it has left values out. */
static bool add_key(const struct request *request, struct table *table,
                    const mpelog_placement *rows, const mpelog_placement *end) {
    ARRAY_OF(struct value_line) lines = {0};
    struct map numbers = MAP_OF(size_t); /* of a line's index plus one, by value */
    int32_t next_rank = 0;
    for (const mpelog_placement *row = rows; row < end; row++)
        for (int32_t rank = row->rank > next_rank ? row->rank : next_rank; rank <= row->last_rank;
             next_rank = ++rank) {
            if (!filter_meets_ranks(&request->filter, rank, rank))
                continue;
            size_t *number = map_insert(&numbers, (uintptr_t)row->value);
            if (!number ||
                (!*number && !ARRAY_PUSH(lines, (struct value_line){.value = row->value})))
                out_of_memory();
            *number = *number ? *number : lines.count;
            rank_list_add(&lines.items[*number - 1].ranks, rank);
        }
    bool is_cut = lines.count > SHOWN_VALUES && !request->given[OPTION_ALL];
    for (size_t at = 0; at < (is_cut ? SHOWN_VALUES : lines.count); at++) {
        table_text(table, at == 0 ? rows->key : "");
        table_text(table, lines.items[at].value);
        table_text(table, lines.items[at].ranks.text);
    }
    if (is_cut) {
        table_text(table, "");
        table_format(table, "and %s more", count_label(lines.count - SHOWN_VALUES).text);
        table_text(table, "");
    }
    ARRAY_FREE(lines);
    map_free(&numbers);
    return is_cut;
}

void print_placement(struct request *request) {
    struct placement placement;
    if (placement_read(request->log, &placement, &request->error) && placement.rows.count > 0) {
        const mpelog_placement *rows = placement.rows.items, *end = rows + placement.rows.count;
        struct table table = {.alignments = "lll"};
        bool is_cut = false;
        table_cells(&table, "placement|value|ranks");
        for (const mpelog_placement *next = rows; rows < end; rows = next) {
            while (next < end && next->key == rows->key)
                next++;
            is_cut |= add_key(request, &table, rows, next);
        }
        putchar('\n');
        table_print(&table);
        if (is_cut)
            puts("--all lists every value.");
    }
    placement_free(&placement);
}
