#include "merge/load/warnings.h"

#include "model/rules.h"

const mpelog_warning warning_words[WARNINGS] = {
    [CLOG_CALLS_OUTSIDE_LOGGING] = {"calls_outside_logging",
                                    "MPE calls made before logging began, and ignored", 0},
    [CLOG_BAD_ARGUMENTS] = {"bad_arguments",
                            "MPE calls and annotations with an impossible argument", 0},
    [CLOG_CUT_TEXTS] = {"cut_texts", "names and texts cut at the limit of 1 MiB", 0},
    [CLOG_UNTRACKED] = {"untracked",
                        "requests, communicators or threads that could not be followed", 0},
    [CLOG_DROPPED_RECORDS] = {"dropped_records", "calls and events dropped after a rank log failed",
                              0},
    [CLOG_FAILED_SOURCES] = {"failed_sources",
                             "times that a source of MPE_SOURCES was left out or missed something",
                             0},
    [WARN_MISSING_RANKS] = {"missing_ranks", "ranks that left no log", 0},
    [WARN_UNFINISHED_RANKS] = {"unfinished_ranks", "ranks that had died or were still running", 0},
    [WARN_TORN_BLOCKS] = {"torn_blocks", "damaged or missing blocks of rank logs", 0},
    [WARN_OPEN_STATES] = {WORDS_OPEN_STATES, 0},
    [WARN_UNMATCHED_ENDS] = {WORDS_UNMATCHED_ENDS, 0},
    [WARN_TOO_DEEP] = {"too_deep", "starts of states past the nesting limit, kept as events", 0},
    [WARN_UNMATCHED_SENDS] = {WORDS_UNMATCHED_SENDS, 0},
    [WARN_UNMATCHED_RECEIVES] = {WORDS_UNMATCHED_RECEIVES, 0},
    [WARN_OPEN_MESSAGES] = {"open_messages", "messages whose receive was freed or never completed",
                            0},
    [WARN_AMBIGUOUS_MESSAGES] = {WORDS_AMBIGUOUS_MESSAGES, 0},
    [WARN_REPAIRED_TIMES] = {"repaired_times", "times moved so that no message runs backwards", 0},
    [WARN_CLAMPED_MESSAGES] = {"clamped_messages",
                               "messages that ran backwards, and now end where they start", 0},
};
