/* The profile of a selected range of time and ranks, in bounded time. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/scene/scene.h"

struct range_profile {
    /* If so, the range was too large to read, and was moved out to the edges of the preview's
     * bins. The rows then have only the sum and mean of MEASURE_EXCLUSIVE for states, and of
     * MEASURE_CALLS for events and counters. */
    bool is_rounded;
    int64_t from_ns, until_ns; /* the range that the profile is of */
    int32_t first_rank, last_rank;
    struct profile profile; /* free profile.rows.items, after a failure too */
};

/* Takes the times and ranks of the request, and nothing else. */
bool range_profile_read(struct scene_source *source, const struct scene_request *range,
                        struct range_profile *result, struct error *error);
