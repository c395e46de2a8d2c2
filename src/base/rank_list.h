/* Ranks as people write them: "0,4-7". */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Starts as zeros. A list that outgrows its text ends with a count of the rest. */
struct rank_list {
    char text[160];
    size_t settled_size;
    int32_t first, last;
    uint64_t count, left_out;
};

/* Ranks come in rising order. The text is up to date after each. */
void rank_list_add(struct rank_list *list, int32_t rank);
