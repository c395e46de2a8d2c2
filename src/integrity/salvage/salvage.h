/* Makes a sound log of what is intact in a damaged one, and reports what was lost.
 *
 * The directories of a damaged file cannot be trusted, so scan.c searches it for intact sections.
 * They are copied into an interim log, whose new directories let a query read the records in order
 * with no list of frames in memory. salvage.c gives those records to the builder, which works out
 * depths, threads, totals and the preview anew. */
#pragma once

#include "base/error.h"
#include "mpelog.h"

enum salvage_loss {
    SALVAGE_DAMAGED_BYTES,
    SALVAGE_LOST_ENDS,
    SALVAGE_LOST_RECORDS,
    SALVAGE_UNCOUNTED_LOSSES,
    SALVAGE_CHANGED_DEPTHS,
    SALVAGE_STAND_INS,
    SALVAGE_LOSSES
};

/* The key and text under which the new log counts each. */
extern const mpelog_warning salvage_warnings[SALVAGE_LOSSES];

struct salvage_report {
    uint64_t records;
    uint64_t losses[SALVAGE_LOSSES];
};

/* Refuses an output that is the input. A failure leaves no file behind. */
bool salvage_log(const char *input, const char *output, struct salvage_report *report,
                 struct error *error);
