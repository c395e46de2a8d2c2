/* Shows people what analysis/waits/wait_analysis.h has found. */
#pragma once

#include "analysis/waits/wait_analysis.h"

void print_wait_report(const struct wait_report *report, const struct wait_request *request,
                       bool shows_all);
