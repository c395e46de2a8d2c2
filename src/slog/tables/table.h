/* Writes the rows of one table, as sections of bounded size. */
#ifndef SLOG_TABLES_TABLE_H
#define SLOG_TABLES_TABLE_H

#include "base/error.h"
#include "mpelog.h"
#include "slog/sink.h"

/* Each takes rows of the public struct of the same name. Any worker may write part of a table. */
enum slog_table_type {
    SLOG_TABLE_RUN,
    SLOG_TABLE_PROPERTY,
    SLOG_TABLE_NAME,
    SLOG_TABLE_RANK,
    SLOG_TABLE_SYNC,
    SLOG_TABLE_THREAD,
    SLOG_TABLE_COMM,
    SLOG_TABLE_TOTAL,
    SLOG_TABLE_TRAFFIC,
    SLOG_TABLE_SHARE,
    SLOG_TABLE_WARNING,
    SLOG_TABLE_DEFINITION, /* the writer adds this one itself */
    SLOG_TABLE_PENDING,
    SLOG_TABLE_SLOG_TYPE,
    SLOG_TABLE_SLOG_THREAD,
    SLOG_TABLE_SLOG_DETAIL,
    SLOG_TABLE_SLOG_PREVIEW,
    SLOG_TABLE_SITE,
    SLOG_TABLE_ATTRIBUTE,
    SLOG_TABLE_METADATA,
    SLOG_TABLE_OMISSION,
    SLOG_TABLE_TRANSFER
};

struct slog_table;

struct slog_table *slog_table_new(enum slog_table_type type, struct slog_sink sink,
                                  struct error *error);
/* Copies a row. Both functions take the NULL of a failed slog_table_new, and return false. */
bool slog_table_add(struct slog_table *table, const void *row);
/* Writes what is held, and frees the table. */
bool slog_table_finish(struct slog_table *table);

/* The two halves of slog_table_finish, which also take NULL. */
bool slog_table_flush(struct slog_table *table);
void slog_table_free(struct slog_table *table);

#endif
