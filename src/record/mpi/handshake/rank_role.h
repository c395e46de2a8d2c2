/* Whether a rank will take part in the handshake. ROLE_ALONE is a rank with MPE_ALONE. */
#pragma once

#include <stdbool.h>

enum rank_role { ROLE_UNKNOWN, ROLE_UNTRACED, ROLE_SHAKES_HANDS, ROLE_ALONE };
