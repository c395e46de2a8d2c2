#include "merge/match/channel_counts.h"

static bool is_new_channel(const int64_t *count, const int64_t *end) {
    return compare_words(count, end, CHANNEL_KEYS) != 0;
}

void channel_counts_start(struct channel_counts *counts, struct sorter *ends) {
    *counts = (struct channel_counts){.channels = items_empty(ends->scratch, COUNT_WORDS)};
    struct items sorted = items_empty(ends->scratch, ends->words);
    int64_t count[COUNT_WORDS] = {0};
    sorter_finish(ends);
    for (const struct item *end; (end = sorter_next(ends));) {
        if (is_new_channel(count, end->words)) {
            items_put(&counts->channels, count, NO_BLOB);
            memcpy(count, end->words, CHANNEL_KEYS * sizeof *count);
            count[COUNT_OF_ENDS] = count[COUNT_OF_OPEN] = 0;
        }
        count[COUNT_OF_ENDS] += end->words[END_TRAITS] & END_IS_WITHDRAWN ? -1 : 1;
        count[COUNT_OF_OPEN] += (end->words[END_TRAITS] & MPELOG_OPEN) != 0;
        items_put(&sorted, end->words, NO_BLOB);
    }
    items_put(&counts->channels, count, NO_BLOB);
    sorter_free(ends);
    sorter_add_items(ends, &sorted);
    counts->reader = items_drain(&counts->channels);
    counts->next = items_next(&counts->reader);
}

int64_t channel_counts_of(struct channel_counts *counts, const int64_t *channel) {
    while (counts->next && is_new_channel(counts->next->words, channel))
        counts->next = items_next(&counts->reader);
    return counts->next ? counts->next->words[COUNT_OF_ENDS] : 0;
}

int64_t channel_counts_open(const struct channel_counts *counts) {
    return counts->next ? counts->next->words[COUNT_OF_OPEN] : 0;
}

void channel_counts_free(struct channel_counts *counts) {
    items_close(&counts->reader);
}
