/* This folder turns the measurements and the critical path into the report's figures. notes.h comes
 * first, and says in caveats.h which figures the log cannot bear out. Then efficiency.h makes the
 * efficiencies, and this file all other lists and sums. */
#ifndef ANALYSIS_WAITS_FIGURES_TABLES_H
#define ANALYSIS_WAITS_FIGURES_TABLES_H

#include "analysis/waits/attribution/critical_path.h"
#include "analysis/waits/figures/caveats.h"

void report_tables(struct wait_report *report, const struct measurements *measured,
                   const struct critical_path *path, unsigned withheld);

/* Sorts them, and keeps as many as a list of regions may have. */
void keep_longest_regions(struct wait_report *report, keyed_times *regions);

#endif
