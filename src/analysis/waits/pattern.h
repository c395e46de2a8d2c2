/* The kinds of wait state, after Scalasca's patterns. */
#pragma once

enum pattern {
    LATE_SENDER,
    LATE_RECEIVER,
    WRONG_ORDER, /* a part of LATE_SENDER */
    WAIT_AT_COLLECTIVE,
    LATE_BROADCAST,
    EARLY_REDUCE,
    WAIT_AT_FENCE,
    WAIT_AT_IO,
    WAIT_AT_FINALIZE,
    PATTERNS
};

static inline const char *pattern_word(enum pattern pattern) {
    static const char *const words[PATTERNS] = {
        [LATE_SENDER] = "late_sender",          [LATE_RECEIVER] = "late_receiver",
        [WRONG_ORDER] = "wrong_order",          [WAIT_AT_COLLECTIVE] = "wait_at_collective",
        [LATE_BROADCAST] = "late_broadcast",    [EARLY_REDUCE] = "early_reduce",
        [WAIT_AT_FENCE] = "wait_at_fence",      [WAIT_AT_IO] = "wait_at_io",
        [WAIT_AT_FINALIZE] = "wait_at_finalize"};
    return words[pattern];
}
