/* Folded stacks, for flame-graph tools. */
#ifndef EXPORT_TEXT_FOLDED_H
#define EXPORT_TEXT_FOLDED_H

#include "export/common/export.h"

/* Of the samples, or of the states if the log has none. */
bool export_folded(const struct export *export);
bool export_folded_states(const struct export *export);

#endif
