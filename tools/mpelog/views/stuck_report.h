/* What `mpelog stuck` prints. */
#ifndef MPELOG_VIEWS_STUCK_REPORT_H
#define MPELOG_VIEWS_STUCK_REPORT_H

#include "analysis/deadlock/deadlock.h"
#include "analysis/deadlock/verdict.h"

void write_stuck_text(const struct deadlock_verdict *verdict, bool lists_all);
void write_stuck_json(const struct deadlock_analysis *analysis,
                      const struct deadlock_verdict *verdict);

#endif
