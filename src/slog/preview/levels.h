/* The open bins of one timeline, one for each grain from the coarsest down. A bin that gets many
 * records is split into finer ones, so the tower is as deep as the timeline is busy. */
#ifndef SLOG_PREVIEW_LEVELS_H
#define SLOG_PREVIEW_LEVELS_H

#include "slog/preview/store.h"

enum { TOWER_RECENT = 64 };

struct tower_rules {
    struct preview_store *store;
    bool has_thread_layers;
    uint32_t top_grain;
    uint32_t floor_grain;   /* coarser bins are split, however few their records */
    uint32_t feed_grain;    /* the finest that a group needs */
    uint32_t split_records; /* for each name in a bin */
};

struct tower_bin {
    int64_t start_ns, end_ns;
    uint64_t records;
    bool has_split_part;
    ARRAY_OF(struct amounts) sums;
    size_t distinct_sums;         /* after these, a name may have several */
    ARRAY_OF(mpelog_share) parts; /* the rows of its finer bins, which count if it is split */
};

struct late_instant {
    int64_t at_ns;
    struct amounts amounts;
};

struct tower {
    const struct tower_rules *rules;
    int32_t rank;
    uint32_t thread;
    struct tower_bin *finest; /* the last open one */
    uint64_t next_look;       /* at the finest bin, when it has so many records */
    uint8_t recent[TOWER_RECENT];
    size_t open, depth;                     /* bins that are open, and that should be */
    ARRAY_OF(struct tower_bin) bins;        /* those past the open ones only keep their memory */
    ARRAY_OF(struct late_instant) instants; /* in order; they wait for their bins */
    size_t placed_instants;
    struct amounts spare;
};

/* False if memory runs out. Free it then too. */
bool tower_start(struct tower *tower, const struct tower_rules *rules, int32_t rank,
                 uint32_t thread, int64_t at_ns);
/* Closes the bins that end by then. It never goes back. */
void tower_move(struct tower *tower, int64_t to_ns);
/* The name's sum in the finest bin. */
struct amounts *tower_sum(struct tower *tower, uint32_t name);
/* Spreads `ns` evenly over a stretch that starts no earlier than the last one did. */
void tower_spread(struct tower *tower, uint32_t name, int64_t from_ns, int64_t until_ns,
                  int64_t ns);
/* Splits the finest bin if it is crowded. Nothing after `now_ns` has been spread yet. */
void tower_look(struct tower *tower, int64_t now_ns);
void tower_close(struct tower *tower);
void tower_free(struct tower *tower);

/* What tower_spread does, and quickly in the usual case. */
static inline void tower_give(struct tower *tower, uint32_t name, int64_t from_ns, int64_t until_ns,
                              int64_t ns) {
    struct tower_bin *bin = tower->finest;
    size_t guess = tower->recent[name % TOWER_RECENT];
    if (UNLIKELY(until_ns > bin->end_ns || guess >= bin->sums.count ||
                 bin->sums.items[guess].name != name))
        tower_spread(tower, name, from_ns, until_ns, ns);
    else
        bin->sums.items[guess].ns += ns;
}

static inline void tower_count(struct tower *tower, int64_t now_ns) {
    if (UNLIKELY(++tower->finest->records >= tower->next_look))
        tower_look(tower, now_ns);
}

#endif
