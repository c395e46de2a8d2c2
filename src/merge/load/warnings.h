/* Everything that a merged log counts as dropped, left open, unmatched or repaired. */
#pragma once

#include "base/error.h"
#include "clog/definitions.h"
#include "mpelog.h"
#include "slog/sink.h"

/* Those that a rank counts while it runs come first. */
enum warning {
    WARN_MISSING_RANKS = CLOG_WARNINGS,
    WARN_UNFINISHED_RANKS,
    WARN_TORN_BLOCKS,
    WARN_OPEN_STATES,
    WARN_UNMATCHED_ENDS,
    WARN_TOO_DEEP,
    WARN_UNMATCHED_SENDS,
    WARN_UNMATCHED_RECEIVES,
    WARN_OPEN_MESSAGES,
    WARN_AMBIGUOUS_MESSAGES,
    WARN_REPAIRED_TIMES,
    WARN_CLAMPED_MESSAGES,
    WARNINGS
};

/* One worker's counts. The first lost blocks also get rows of their own, which name the place. */
struct warnings {
    int64_t counts[WARNINGS];
    int64_t named_losses, named_lost_blocks; /* how many such rows, and the blocks in them */
    struct slog_sink sink;
    struct error *error;
};

extern const mpelog_warning warning_words[WARNINGS];
