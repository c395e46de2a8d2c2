/* What `mpelog stuck` prints. */
#ifndef MPELOG_VIEWS_STUCK_REPORT_H
#define MPELOG_VIEWS_STUCK_REPORT_H

#include "analysis/deadlock/deadlock.h"

void write_standstill_text(const struct standstill_verdict *verdict, bool lists_all);
void write_standstill_json(const struct standstill *standstill,
                           const struct standstill_verdict *verdict);

#endif
