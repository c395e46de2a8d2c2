#include "merge/load/warnings.h"

#include "model/rules.h"

const struct warning_words warning_words[WARNINGS] = {
    [CLOG_CALLS_OUTSIDE_LOGGING] = {"calls_outside_logging",
                                    "MPE calls made before logging began, and ignored"},
    [CLOG_BAD_ARGUMENTS] = {"bad_arguments",
                            "MPE calls and annotations with an impossible argument"},
    [CLOG_CUT_TEXTS] = {"cut_texts", "names and texts cut at the limit of 1 MiB"},
    [CLOG_UNTRACKED] = {"untracked",
                        "requests, communicators or threads that could not be followed"},
    [CLOG_DROPPED_RECORDS] = {"dropped_records",
                              "calls and events dropped after a rank log failed"},
    [CLOG_FAILED_SOURCES] = {"failed_sources",
                             "times that a source of MPE_SOURCES was left out or missed something"},
    [WARN_MISSING_RANKS] = {"missing_ranks", "ranks that left no log"},
    [WARN_UNFINISHED_RANKS] = {"unfinished_ranks", "ranks that had died or were still running"},
    [WARN_TORN_BLOCKS] = {"torn_blocks", "damaged or missing blocks of rank logs"},
    [WARN_OPEN_STATES] = {WORDS_OPEN_STATES},
    [WARN_UNMATCHED_ENDS] = {WORDS_UNMATCHED_ENDS},
    [WARN_TOO_DEEP] = {"too_deep", "starts of states past the nesting limit, kept as events"},
    [WARN_UNMATCHED_SENDS] = {WORDS_UNMATCHED_SENDS},
    [WARN_UNMATCHED_RECEIVES] = {WORDS_UNMATCHED_RECEIVES},
    [WARN_OPEN_MESSAGES] = {"open_messages", "messages whose receive was freed or never completed"},
    [WARN_AMBIGUOUS_MESSAGES] = {WORDS_AMBIGUOUS_MESSAGES},
    [WARN_REPAIRED_TIMES] = {"repaired_times", "times moved so that no message runs backwards"},
    [WARN_CLAMPED_MESSAGES] = {"clamped_messages",
                               "messages that ran backwards, and now end where they start"},
};
