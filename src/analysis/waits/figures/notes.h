/* Says what the analysis could not tell from the log, and marks the figures that this touches. */
#ifndef ANALYSIS_WAITS_FIGURES_NOTES_H
#define ANALYSIS_WAITS_FIGURES_NOTES_H

#include "analysis/symbols/symbols.h"
#include "analysis/waits/figures/caveats.h"

/* Comes before any figure is made, as it decides which are withheld. */
void note_uncertainties(struct caveats *caveats, const struct measurements *measured);
/* Comes after them all: the lists that were cut short, and the sites that got no names. */
void note_omissions(struct caveats *caveats, const struct wait_report *report,
                    const struct symbols *symbols);

#endif
