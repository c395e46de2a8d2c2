/* Everything that a merged log counts as dropped, left open, unmatched or repaired. */
#ifndef MERGE_WARNINGS_H
#define MERGE_WARNINGS_H

#include "clog/definitions.h"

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

struct warning_words {
    const char *key, *text;
};

extern const struct warning_words warning_words[WARNINGS];

#endif
