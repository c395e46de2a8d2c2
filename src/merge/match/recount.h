/* Counts the sends, or the receives, of each channel ahead of pairing them. */
#ifndef MERGE_MATCH_RECOUNT_H
#define MERGE_MATCH_RECOUNT_H

#include "merge/job.h"

enum { COUNT_OF_ENDS = CHANNEL_KEYS, COUNT_OF_OPEN, COUNT_WORDS };

struct recount {
    struct items counts;
    struct item_reader reader;
    const struct item *next;
};

/* Leaves the sorter as it was. */
void recount_start(struct recount *recount, struct sorter *ends);
/* Channels must be asked for in order, and be among the sorter's. */
int64_t recount_of(struct recount *recount, const int64_t *channel);
/* How many of the channel that was last asked for are receives that nobody saw complete. */
int64_t recount_open(const struct recount *recount);
/* Takes a zeroed one too. */
void recount_free(struct recount *recount);

#endif
