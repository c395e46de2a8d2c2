/* Writes the rows of one table, as sections of bounded size. A row is the table's public struct.
 * Sections stand alone, so any worker may write part of a table. */
#pragma once

#include "base/error.h"
#include "mpelog.h"
#include "slog/sink.h"

struct slog_table;

struct slog_table *slog_table_new(enum mpelog_table type, struct slog_sink sink,
                                  struct error *error);
/* Copies a row. Both functions take the NULL of a failed slog_table_new, and return false. */
bool slog_table_add(struct slog_table *table, const void *row);
/* Writes what is held, and frees the table. */
bool slog_table_finish(struct slog_table *table);

/* The two halves of slog_table_finish, which also take NULL. */
bool slog_table_flush(struct slog_table *table);
void slog_table_free(struct slog_table *table);
