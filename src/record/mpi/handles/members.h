/* The members of a group as strided ranges of world ranks, which most groups need few of. */
#pragma once

#include "base/bytes.h"

#include <mpi.h>

struct member_range {
    int32_t place; /* of its first member in the group */
    int32_t first, stride;
};

struct members {
    struct member_range *ranges; /* its owner frees them */
    int32_t range_count, size;
};

/* These return false if memory runs out. Processes outside `world` become MPELOG_OUTSIDE. */
bool members_of_group(struct members *members, MPI_Group group, MPI_Group world);
bool members_of_range(struct members *members, int32_t first, int32_t size);
bool members_copy(struct members *copy, const struct members *members);

/* Appends first, stride and count of each range. */
void members_encode(const struct members *members, struct bytes *out);
uint64_t members_hash(uint64_t seed, const struct members *members);

/* The world rank of the member at `place`, which is below the size. */
static inline int32_t member_at(const struct members *members, int32_t place) {
    const struct member_range *range = members->ranges;
    for (int32_t count = members->range_count; count > 1; count -= count / 2)
        if (range[count / 2].place <= place)
            range += count / 2;
    return range->first + (place - range->place) * range->stride;
}
