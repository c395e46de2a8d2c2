/* A table for people, whose columns are as wide as their cells. */
#ifndef MPELOG_CLI_TABLE_H
#define MPELOG_CLI_TABLE_H

#include "base/bytes.h"

enum { GRID_MOST_COLUMNS = 16 };

/* Starts as zeros but for `sides`. */
struct grid {
    const char *sides; /* 'l' or 'r' for each column: where its cells are aligned */
    struct bytes cells;
    size_t cell_count;
    int widths[GRID_MOST_COLUMNS];
};

/* Cells fill the rows from left to right, and are made printable. */
void grid_text(struct grid *grid, const char *text);
void grid_format(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds the cells of a list with "|" between them. */
void grid_headings(struct grid *grid, const char *headings);
/* Prints the grid, and frees it. */
void grid_print(struct grid *grid);

#endif
