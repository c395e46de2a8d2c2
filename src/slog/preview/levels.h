/* Fills the preview's bins of one thread as its time passes. One bin is open at each level, from
 * the coarsest grain down, and amounts go into the finest. A bin that closes is added to the one
 * above it. A bin that gets many records is split, so a busy stretch has more levels. */
#pragma once

#include "slog/preview/preview.h"

enum { RECENT_SUMS = 64 };

struct preview_bin {
    int64_t start_ns, end_ns;
    uint64_t records;
    bool has_split_part;
    ARRAY_OF(struct amounts) sums;
    size_t distinct_sums;         /* after these, a name may have several */
    ARRAY_OF(mpelog_share) parts; /* the rows of its finer bins, which count if it is split */
};

/* An event or counter reading that lies ahead of the time that has been spread so far. */
struct waiting_instant {
    int64_t at_ns;
    struct amounts amounts;
};

struct preview_levels {
    struct slog_preview *preview;
    int32_t rank;
    uint32_t thread;
    struct preview_bin *finest; /* the last open one */
    uint64_t next_split_test;   /* the finest bin is tested for a split at so many records */
    uint8_t recent[RECENT_SUMS];
    size_t open, depth;                        /* bins that are open, and that should be */
    ARRAY_OF(struct preview_bin) bins;         /* those past the open ones only keep their memory */
    ARRAY_OF(struct waiting_instant) instants; /* in order; they wait for their bins */
    size_t placed_instants;
    struct amounts spare; /* takes the additions once memory has run out */
};

/* False if memory runs out. Free it then too. */
bool levels_start(struct preview_levels *levels, struct slog_preview *preview, int32_t rank,
                  uint32_t thread, int64_t at_ns);
/* Closes the bins that end by then. It never goes back. */
void levels_advance(struct preview_levels *levels, int64_t to_ns);
/* The name's sum in the finest bin. */
struct amounts *levels_sum(struct preview_levels *levels, uint32_t name);
/* Spreads `ns` evenly over a stretch that starts no earlier than the last one did. */
void levels_spread_time(struct preview_levels *levels, uint32_t name, int64_t from_ns,
                        int64_t until_ns, int64_t ns);
/* Splits the finest bin if it has records enough. Nothing after `now_ns` has been spread yet. */
void levels_split_if_full(struct preview_levels *levels, int64_t now_ns);
void levels_close(struct preview_levels *levels);
void levels_free(struct preview_levels *levels);

/* What levels_spread_time does, and quickly in the usual case. */
static inline void levels_add_time(struct preview_levels *levels, uint32_t name, int64_t from_ns,
                                   int64_t until_ns, int64_t ns) {
    struct preview_bin *bin = levels->finest;
    size_t guess = levels->recent[name % RECENT_SUMS];
    if (UNLIKELY(until_ns > bin->end_ns || guess >= bin->sums.count ||
                 bin->sums.items[guess].name != name))
        levels_spread_time(levels, name, from_ns, until_ns, ns);
    else
        bin->sums.items[guess].ns += ns;
}

static inline void levels_count_record(struct preview_levels *levels, int64_t now_ns) {
    if (UNLIKELY(++levels->finest->records >= levels->next_split_test))
        levels_split_if_full(levels, now_ns);
}
