#include "table.h"

#include "output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
enum { WIDEST_COLUMN = 48, COLUMN_GAP = 2 };

void grid_text(struct grid *grid, const char *text) {
    const char *shown = printable(text);
    bytes_append(&grid->cells, shown, strlen(shown) + 1);
    if (grid->cells.failed)
        out_of_memory();
    int *column_width = &grid->widths[grid->cell_count++ % strlen(grid->sides)];
    int width = text_width(shown);
    if (width > *column_width && width <= WIDEST_COLUMN)
        *column_width = width;
}

void grid_format(struct grid *grid, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        out_of_memory();
    grid_text(grid, text);
    free(text);
}

void grid_headings(struct grid *grid, const char *headings) {
    for (const char *at = headings;; at++) {
        size_t size = strcspn(at, "|");
        grid_format(grid, "%.*s", (int)size, at);
        at += size;
        if (!*at)
            return;
    }
}

/* Blanks are held back until text follows, so that no line ends in them. */
void grid_print(struct grid *grid) {
    size_t columns = strlen(grid->sides);
    const char *cell = (const char *)grid->cells.data;
    int blanks = 0;
    for (size_t index = 0; index < grid->cell_count; index++, cell += strlen(cell) + 1) {
        size_t column = index % columns;
        int padding = grid->widths[column] - text_width(cell);
        padding = padding < 0 ? 0 : padding;
        bool right = grid->sides[column] == 'r';
        blanks += right ? padding : 0;
        if (*cell) {
            printf("%*s%s", blanks, "", cell);
            blanks = 0;
        }
        blanks += COLUMN_GAP + (right ? 0 : padding);
        if (column + 1 == columns) {
            putchar('\n');
            blanks = 0;
        }
    }
    bytes_free(&grid->cells);
}
