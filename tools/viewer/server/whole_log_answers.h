/* The answers that need every record, or the program's files. */
#ifndef VIEWER_SERVER_WHOLE_LOG_ANSWERS_H
#define VIEWER_SERVER_WHOLE_LOG_ANSWERS_H

#include "analysis/profile/call_tree.h"
#include "analysis/waits/wait_analysis.h"
#include "answers.h"

/* What `mpelog analyze` finds, or NULL. It keeps the share that is done in `*done`. */
struct wait_report *read_analysis(struct viewer *viewer, volatile double *done);
bool answer_analysis(struct viewer *viewer, const struct wait_report *analysis, size_t room);

struct trees {
    struct call_tree states, samples;
};

/* Free them after a failure too. */
bool read_trees(struct viewer *viewer, struct trees *trees);
void trees_free(struct trees *trees);
bool answer_trees(struct viewer *viewer, const struct trees *trees, size_t room);

/* The frames of a call site, innermost first. */
bool answer_site(struct viewer *viewer, uint64_t site);

#endif
