/* Numbers the combinations of values that --by meets, up to a limit. */
#pragma once

#include "base/bytes.h"
#include "base/text_set.h"

enum { MOST_GROUPS = 100000, MOST_GROUP_BYTES = 16 << 20 };

/* All the combinations that came too late. So each of the others is complete. */
#define GROUP_OTHERS ((uint32_t)MOST_GROUPS)
/* Of what the criteria do not select, and the result if memory runs out. */
#define NO_GROUP UINT32_MAX

/* Starts as zeros. */
struct groups {
    struct text_set keys;
    struct bytes room;
    bool is_closed; /* may be set early by whoever keeps much for each group */
    bool has_others;
};

/* A value is NULL where the attribute has none. */
uint32_t groups_number(struct groups *groups, const char *const *values, size_t count);
/* Its data are NULL for no value. Not for GROUP_OTHERS. */
struct span groups_value(const struct groups *groups, uint32_t group, size_t index);
/* Value by value: numbers in rising order, then texts, then none. GROUP_OTHERS is last. */
int groups_compare(const struct groups *groups, uint32_t left, uint32_t right);
void groups_free(struct groups *groups);
