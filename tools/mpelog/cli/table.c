#include "table.h"

#include "output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
enum { WIDEST_COLUMN = 48, COLUMN_GAP = 2 };

void table_text(struct table *table, const char *text) {
    const char *shown = printable(text);
    bytes_append(&table->cells, shown, strlen(shown) + 1);
    if (table->cells.failed)
        out_of_memory();
    int *column_width = &table->widths[table->cell_count++ % strlen(table->alignments)];
    int width = text_width(shown);
    if (width > *column_width && width <= WIDEST_COLUMN)
        *column_width = width;
}

void table_format(struct table *table, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        out_of_memory();
    table_text(table, text);
    free(text);
}

void table_cells(struct table *table, const char *cells) {
    for (const char *at = cells;; at++) {
        size_t size = strcspn(at, "|");
        table_format(table, "%.*s", (int)size, at);
        at += size;
        if (!*at)
            return;
    }
}

/* Blanks are held back until text follows, so that no line ends in them. */
void table_print(struct table *table) {
    size_t columns = strlen(table->alignments);
    const char *cell = (const char *)table->cells.data;
    int blanks = 0;
    for (size_t index = 0; index < table->cell_count; index++, cell += strlen(cell) + 1) {
        size_t column = index % columns;
        int padding = table->widths[column] - text_width(cell);
        padding = padding < 0 ? 0 : padding;
        bool right = table->alignments[column] == 'r';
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
    bytes_free(&table->cells);
}
