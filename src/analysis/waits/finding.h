/* One finding, on its way into the report. */
#ifndef ANALYSIS_WAITS_FINDING_H
#define ANALYSIS_WAITS_FINDING_H

#include "analysis/waits/report.h"

/* The share of the run from which time in one call is a finding. */
#define NOTABLE_CALL 0.1

struct finding {
    const char *kind, *title, *advice;
    struct loss loss;
    amounts ranks, causes; /* the worst first */
    uint32_t cause_region;
    struct example example; /* it has no strand if there is no single case */
    json_t *caveats, *details;
};

/* finding.c */
/* Takes over what the finding holds. Its two lists may be NULL for empty ones. */
json_t *finding_as_json(struct report *report, struct finding *finding);
/* Sorts them, and drops those with a small part. */
void keep_named_ranks(amounts *ranks);
json_t *describe_wait(struct report *report, const struct loss *loss);
json_t *describe_expense(struct report *report, const struct expense *expense);
json_t *describe_tracing(struct report *report);

/* hang.c: the calls that had not returned when the log ended. NULL if they make no finding. */
json_t *describe_unreturned(struct report *report);

#endif
