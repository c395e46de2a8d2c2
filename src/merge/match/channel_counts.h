/* Counts the sends, or the receives, of each channel ahead of pairing them.
 *
 * A lost block takes with it an unknown number of each channel's sends or receives. The other end
 * still has them all, so the difference between the two counts tells how many to pass over. */
#pragma once

#include "merge/scan/message_ends.h"
#include "spill/sorter.h"

enum { COUNT_OF_ENDS = CHANNEL_KEYS, COUNT_OF_OPEN, COUNT_WORDS };

struct channel_counts {
    struct items channels;
    struct item_reader reader;
    const struct item *next;
};

/* Leaves the sorter as it was. The caller closes the reader, which frees the counts. */
void channel_counts_start(struct channel_counts *counts, struct sorter *ends);
/* Returns the channel's COUNT_WORDS, in which "open" are the receives that nobody saw complete.
 * Channels must be asked for in order, and be among the sorter's. */
const int64_t *channel_counts_of(struct channel_counts *counts, const int64_t *channel);
