/* What the files behind standstill_read share. */
#ifndef ANALYSIS_STANDSTILL_PARTS_H
#define ANALYSIS_STANDSTILL_PARTS_H

#include "analysis/standstill.h"

/* Sends on one channel that no completed receive has taken. */
struct leftover {
    struct envelope envelope;
    ARRAY_OF(int64_t) starts; /* the latest of them, rising */
    uint64_t count;
};

/* A rank's collectives on one communicator. */
struct history {
    uint64_t count;
    struct {
        uint32_t name;
        int32_t root;
    } recent[RECENT_COLLECTIVES];
};

struct evidence {
    ARRAY_OF(mpelog_pending) receives; /* all that are pending, in the order of posting */
    struct map leftovers;              /* by channel_key */
    struct map histories;              /* by history_key */
};

uint64_t channel_key(struct envelope envelope);
uint64_t history_key(int64_t comm, int32_t rank);
struct halt *halt_of(const struct standstill *standstill, int32_t rank, uint32_t thread);

/* Fills in the need of each wish, the mismatches and the near misses. */
void find_needs(struct standstill *standstill, struct evidence *evidence);
/* Marks the ranks that wait for each other in a cycle that no other rank can break. */
void find_cycles(struct standstill *standstill);

#endif
