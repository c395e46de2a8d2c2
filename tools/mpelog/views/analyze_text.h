/* Shows people what analysis/waits/diagnosis.h has found. */
#ifndef MPELOG_VIEWS_ANALYZE_TEXT_H
#define MPELOG_VIEWS_ANALYZE_TEXT_H

#include "analysis/waits/diagnosis.h"

void print_diagnosis(const json_t *diagnosis, const struct diagnosis_request *request,
                     bool shows_all);

#endif
