/* A list of ranks in rising order. */
#pragma once

#include "base/array.h"

#include <stdint.h>

typedef ARRAY_OF(int32_t) rising_ranks;
