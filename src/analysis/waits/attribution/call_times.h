/* Adds up the time in calls that is not waiting, and keeps track of where most of it lies. */
#pragma once

#include "analysis/waits/attribution/wait.h"
#include "analysis/waits/trace/timelines.h"

struct placed_example {
    struct example example;
    struct place place;
};

/* A majority vote, which needs no table: `choice` has at least `lead_ns` of the time. */
struct vote {
    uint64_t choice;
    int64_t lead_ns;
    struct placed_example longest; /* of that choice, since it took the lead */
};

/* Of the selected ranks, wherever the call is made. */
struct call_time {
    int64_t ns;
    struct presumed presumed;
    int64_t *rank_ns; /* by the index of a main timeline */
    struct placed_example longest;
    struct vote region, site, rank;
};

struct call_times {
    struct call_time *by_name; /* apart from polls */
    struct call_time polling;  /* all polls together, with their waits */
    uint64_t polls;
    int64_t *flush_ns; /* the `rank_ns` that the tracer's own states share; owns all others too */
};

bool call_times_open(struct call_times *times, const struct timelines *timelines);
void call_times_free(struct call_times *times);

/* Adds `ns` of the timeline's open call, which is `seen` in the window. */
void call_time_add(struct call_time *time, const struct timeline *timeline,
                   const struct mpi_interval *seen, int64_t ns);
