/* The result of `mpelog scaling` as three charts: speed-up, efficiencies, and what stops scaling.
 */
#pragma once

#include "export/common/export.h"

/* The export's options are a struct scaling. */
bool export_scaling_charts(const struct export *export);
