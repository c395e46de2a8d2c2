/* A lost block takes with it an unknown number of each channel's sends or receives. The other end
 * still has them all, so the difference between the two counts tells how many to pass over. */
#include "merge/match/recount.h"

static bool is_new_channel(const int64_t *count, const int64_t *end) {
    return compare_words(count, end, CHANNEL_KEYS) != 0;
}

void recount_start(struct recount *recount, struct sorter *ends) {
    *recount = (struct recount){.counts = items_empty(ends->scratch, COUNT_WORDS)};
    struct items sorted = items_empty(ends->scratch, ends->words);
    int64_t count[COUNT_WORDS] = {0};
    sorter_finish(ends);
    for (const struct item *end; (end = sorter_next(ends));) {
        if (is_new_channel(count, end->words)) {
            items_put(&recount->counts, count, NO_BLOB);
            memcpy(count, end->words, CHANNEL_KEYS * sizeof *count);
            count[COUNT_OF_ENDS] = count[COUNT_OF_OPEN] = 0;
        }
        count[COUNT_OF_ENDS] += end->words[END_TRAITS] & END_IS_WITHDRAWN ? -1 : 1;
        count[COUNT_OF_OPEN] += (end->words[END_TRAITS] & MPELOG_OPEN) != 0;
        items_put(&sorted, end->words, NO_BLOB);
    }
    items_put(&recount->counts, count, NO_BLOB);
    sorter_free(ends);
    sorter_add_items(ends, &sorted);
    recount->reader = items_drain(&recount->counts);
    recount->next = items_next(&recount->reader);
}

int64_t recount_of(struct recount *recount, const int64_t *channel) {
    while (recount->next && is_new_channel(recount->next->words, channel))
        recount->next = items_next(&recount->reader);
    return recount->next ? recount->next->words[COUNT_OF_ENDS] : 0;
}

int64_t recount_open(const struct recount *recount) {
    return recount->next ? recount->next->words[COUNT_OF_OPEN] : 0;
}

void recount_free(struct recount *recount) {
    items_close(&recount->reader);
}
