/* Shows people what analysis/waits/wait_analysis.h has found. */
#ifndef MPELOG_VIEWS_ANALYZE_TEXT_H
#define MPELOG_VIEWS_ANALYZE_TEXT_H

#include "analysis/waits/wait_analysis.h"

void print_wait_report(const struct wait_report *report, const struct wait_request *request,
                       bool shows_all);

#endif
