/* The efficiencies of the POP model, for the run and for each top-level region. */
#ifndef ANALYSIS_WAITS_FIGURES_EFFICIENCY_H
#define ANALYSIS_WAITS_FIGURES_EFFICIENCY_H

#include "analysis/waits/figures/caveats.h"

void report_efficiency(struct wait_report *report, const struct measurements *measured,
                       unsigned withheld);

#endif
