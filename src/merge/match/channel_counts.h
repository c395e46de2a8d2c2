/* Counts the sends, or the receives, of each channel ahead of pairing them.
 *
 * A lost block takes with it an unknown number of each channel's sends or receives. The other end
 * still has them all, so the difference between the two counts tells how many to pass over. */
#ifndef MERGE_MATCH_CHANNEL_COUNTS_H
#define MERGE_MATCH_CHANNEL_COUNTS_H

#include "merge/scan/message_ends.h"
#include "spill/sorter.h"

enum { COUNT_OF_ENDS = CHANNEL_KEYS, COUNT_OF_OPEN, COUNT_WORDS };

struct channel_counts {
    struct items channels;
    struct item_reader reader;
    const struct item *next;
};

/* Leaves the sorter as it was. */
void channel_counts_start(struct channel_counts *counts, struct sorter *ends);
/* Channels must be asked for in order, and be among the sorter's. */
int64_t channel_counts_of(struct channel_counts *counts, const int64_t *channel);
/* How many of the channel that was last asked for are receives that nobody saw complete. */
int64_t channel_counts_open(const struct channel_counts *counts);
/* Takes a zeroed one too. */
void channel_counts_free(struct channel_counts *counts);

#endif
