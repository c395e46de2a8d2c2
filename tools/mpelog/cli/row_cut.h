/* Cuts a long table to its largest rows, which keep their order. Give it the size of every row, and
 * then ask about each in the order of the table. */
#pragma once

#include "base/array.h"

#include <stdint.h>

enum { USUAL_MOST_ROWS = 40 };

/* Starts as zeros but for `most`. */
struct row_cut {
    size_t most; /* 0 shows all */
    size_t hidden;

    ARRAY_OF(uint64_t) sizes;
    uint64_t least;
    size_t ties; /* how many more rows of the least size are shown */
};

void row_cut_add(struct row_cut *cut, uint64_t size);
bool row_cut_shows(struct row_cut *cut, uint64_t size);
/* Says how many rows were hidden, if any. `what` is a singular, such as "row". */
void row_cut_print(const struct row_cut *cut, const char *what);
