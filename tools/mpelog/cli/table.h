/* A table for people, whose columns are as wide as their cells. */
#pragma once

#include "base/bytes.h"

enum { TABLE_MOST_COLUMNS = 16 };

/* Starts as zeros but for `alignments`. */
struct table {
    const char *alignments; /* 'l' or 'r' for each column: where its cells are aligned */
    struct bytes cells;
    size_t cell_count;
    int widths[TABLE_MOST_COLUMNS];
};

/* Cells fill the rows from left to right, and are made printable. */
void table_text(struct table *table, const char *text);
void table_format(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds the cells of a list with "|" between them. */
void table_cells(struct table *table, const char *cells);
/* Prints the table, and frees it. */
void table_print(struct table *table);
