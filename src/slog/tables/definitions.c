#include "slog/tables/definitions.h"

#include "base/array.h"
#include "model/record.h"
#include "slog/tables/schema.h"
#include "slog/tables/table.h"

#include <string.h>

static const char *const series_names[SLOG_SERIES_COUNT] = {
    "tag",       "bytes",  "calls",       "value",     "end_value",
    "inside_ns", "gap_ns", "duration_ns", "posted_ns", "completed_ns"};

static uint32_t kinds_that_have(const char *name) {
    enum { STATE = 1 << MPELOG_STATE, MESSAGE = 1 << MPELOG_MESSAGE };
    static const struct {
        const char *name;
        uint32_t kinds;
    } exceptions[] = {{"peer_thread", MESSAGE},
                      {"posted_ns", MESSAGE},
                      {"inside_ns", STATE},
                      {"end_value", STATE},
                      {"end_text", STATE},
                      {"site", STATE | 1 << MPELOG_EVENT},
                      {"duration_ns", STATE | MESSAGE},
                      {"completed_ns", STATE | MESSAGE}};
    for (size_t index = 0; index < COUNT_OF(exceptions); index++)
        if (strcmp(name, exceptions[index].name) == 0)
            return exceptions[index].kinds;
    return ALL_KINDS;
}

/* A failure stays with the table until it is finished. */
static void define(struct slog_table *table, uint32_t column, const char *name, const char *type) {
    slog_table_add(table, &(mpelog_definition){column, kinds_that_have(name), name, type});
}

bool slog_write_definitions(struct slog_sink sink, struct error *error) {
    struct slog_table *table = slog_table_new(MPELOG_TABLE_DEFINITION, sink, error);
    for (uint32_t id = 0; id < slog_signature_schema.column_count; id++) {
        const struct slog_column *column = &slog_signature_schema.columns[id];
        define(table, id, column->name, column->type == SLOG_TEXT ? "text" : "integer");
    }
    for (uint32_t series = 0; series < SLOG_SERIES_COUNT; series++)
        define(table, SLOG_COLUMN_SERIES + series, series_names[series], "series");
    return slog_table_finish(table);
}
