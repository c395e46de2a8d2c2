/* A list of ranks in rising order. */
#ifndef ANALYSIS_DEADLOCK_RISING_RANKS_H
#define ANALYSIS_DEADLOCK_RISING_RANKS_H

#include "base/array.h"

#include <stdint.h>

typedef ARRAY_OF(int32_t) rising_ranks;

#endif
