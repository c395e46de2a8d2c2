/* Counts the sends, or the receives, of each channel ahead of pairing them. */
#ifndef MERGE_RECOUNT_H
#define MERGE_RECOUNT_H

#include "merge/job.h"

enum { COUNT_OF_ENDS = CHANNEL_KEYS, COUNT_WORDS };

struct recount {
    struct items counts;
    struct item_reader reader;
    const struct item *next;
};

/* Leaves the sorter as it was. */
void recount_start(struct recount *recount, struct sorter *ends);
/* Channels must be asked for in order, and be among the sorter's. */
int64_t recount_of(struct recount *recount, const int64_t *channel);
/* Takes a zeroed one too. */
void recount_free(struct recount *recount);

#endif
