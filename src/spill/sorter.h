/* Sorts any number of items by their first words, in bounded memory. Equal keys keep their order.
 */
#ifndef SPILL_SORTER_H
#define SPILL_SORTER_H

#include "spill/items.h"

struct sorted_run {
    struct items items;
    int merges; /* that its items have been through */
};

/* The merge of several runs. */
struct run_heap {
    struct item_reader *readers;
    struct item_reader **heap;
    size_t reader_count, count;
    bool top_is_taken;
};

enum { SORTER_CHAINS = 32 };

struct sorter {
    struct scratch *scratch;
    int words, keys;
    size_t batch_limit;
    /* The batch in memory. A row is the words and then the end of its bytes in `blobs`. */
    ARRAY_OF(int64_t) rows;
    size_t row_count;
    struct bytes blobs;
    ARRAY_OF(uint32_t) order;
    ARRAY_OF(uint32_t) spare_order;
    ARRAY_OF(struct sorted_run) runs;
    /* Runs that grow for as long as items come in their order; their last keys fall from first to
     * last. */
    struct items *chains;
    int chain_count;
    bool uses_chains; /* set it if no two keys are equal, and items come as a few rising streams */
    /* While reading. */
    size_t next_row;
    struct item item;
    struct run_heap merge;
};

struct sorter sorter_empty(struct scratch *scratch, int words, int keys);
void sorter_add(struct sorter *sorter, const int64_t *words, struct span blob);
/* Adds all the items, and frees them. */
void sorter_add_items(struct sorter *sorter, struct items *items);
/* Takes over items that are already in order. */
void sorter_add_run(struct sorter *sorter, struct items run);
/* Moves all the items into `runs`, of which few are left. */
void sorter_make_runs(struct sorter *sorter);
/* Ends the adding. The item of sorter_next lasts until its next call, and is NULL at the end. */
void sorter_finish(struct sorter *sorter);
const struct item *sorter_next(struct sorter *sorter);
/* Leaves an empty sorter. */
void sorter_free(struct sorter *sorter);

#endif
