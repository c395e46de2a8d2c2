/* Asks every kind of finding for its offers, and puts the best into the report. */
#ifndef ANALYSIS_WAITS_FINDINGS_FINDINGS_H
#define ANALYSIS_WAITS_FINDINGS_FINDINGS_H

#include "analysis/symbols/symbols.h"
#include "analysis/waits/findings/finding.h"

void report_findings(struct wait_report *report, const struct evidence *evidence,
                     const struct caveats *caveats, struct symbols *symbols);

#endif
