/* Regions: the values of the attribute "region", each a state under its own name. */
#pragma once

#include "api/caliper/exports.h"

/* With no `name`, it ends the innermost, whatever that is. */
cali_err region_end(const char *name);
