/* What the things that a log lacks do to the figures: which are withheld, and which are marked. */
#ifndef ANALYSIS_WAITS_FIGURES_LACK_NOTES_H
#define ANALYSIS_WAITS_FIGURES_LACK_NOTES_H

#include "analysis/waits/figures/caveats.h"

extern const char HIDDEN_CALLS_CAVEAT[];

void note_lacks(struct caveats *caveats, const struct trace *trace, const struct run *run);

#endif
