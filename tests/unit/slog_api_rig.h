/* What the tests of slog.h share. */
#pragma once

#include "slog.h"
#include "suite.h"

#define API_PATH "api.slog"
#define MUST(call) ck_assert_int_eq(call, SLOG_SUCCESS)

enum { STATE = SLOG_RECTYPE_DYNAMIC_DIAG, ARROW = SLOG_RECTYPE_DYNAMIC_OFFDIAG };
enum { TYPES = 3 };

/* Types 0 to 2 in each piece, with as many associations as their number and one argument more.
 * Only the whole intervals of the first two have labels: "zero" and "one". */
static inline SLOG open_with_types(int (*set_order)(SLOG)) {
    SLOG slog = SLOG_OpenOutputStream(API_PATH);
    ck_assert_ptr_nonnull(slog);
    if (set_order)
        MUST(set_order(slog));
    MUST(SLOG_PROF_Open(slog));
    MUST(SLOG_PROF_AddIntvlInfo(slog, 0, 1, 1, "state", "zero", "red", 1, "size"));
    MUST(SLOG_PROF_AddIntvlInfoWithArray(slog, 1, 1, 1, "message", "one", "white", 2,
                                         (char *[]){"tag", "size"}));
    MUST(SLOG_PROF_SetExtraNumOfIntvlInfos(slog, 1));
    MUST(SLOG_RDEF_Open(slog));
    for (int key = 0; key < TYPES * 4; key++)
        MUST(SLOG_RDEF_AddRecDef(slog, key / 4, key / 2 % 2, key % 2, key / 4, key / 4 + 1));
    MUST(SLOG_RDEF_SetExtraNumOfRecDefs(slog, 1));
    return slog;
}

/* On thread 0 of node 0. `piece` is bebit 0 times two, plus bebit 1. */
static inline int write_state(SLOG slog, int type, int piece, double start, double duration) {
    SLOG_intvlrec_t irec = {0};
    SLOG_Irec_SetMinRec(&irec, STATE, type, piece / 2, piece % 2, start, duration, 0, 0, 0, 0);
    return SLOG_Irec_ToOutputStream(slog, &irec);
}
