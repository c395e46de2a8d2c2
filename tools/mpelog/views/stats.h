/* The four forms of mpelog stats. Each runs its analysis, and shows the result as text or JSON. */
#pragma once

#include "analysis/profile/breakdown.h"
#include "tools/mpelog/cli/command.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/row_cut.h"
#include "tools/mpelog/cli/table.h"

/* Each returns a bit for each condition of the question that any value met. */
typedef uint32_t stats_form(struct request *request, const struct breakdown_request *asked,
                            const struct lacks *lacks);
stats_form stats_of_names, stats_of_functions, stats_of_paths, stats_of_traffic;

/* stats_scope.c: both begin the output with the window, and with what the log lacks. */
void print_stats_scope(const struct request *request, uint32_t ranks, const struct lacks *lacks);
struct json *begin_stats_document(const struct request *request, const struct lacks *lacks);
/* Explains the row of the time outside MPI, where that may hold calls. */
void print_outside_caveat(const struct lacks *lacks);

/* stats_groups.c: a table with a further column for each key of --by. Set the first three. */
struct grouped_table {
    const struct request *request;
    const struct criteria *criteria;
    const struct groups *groups;
    char alignments[TABLE_MOST_COLUMNS + 1];
    struct table cells;
};

void grouped_table_begin(struct grouped_table *table, const char *alignments, const char *headings);
/* A row's own cells go between these two. */
void grouped_row_begin(struct grouped_table *table, uint32_t group);
void grouped_row_end(struct grouped_table *table, uint32_t group);
/* Adds the member "by", if the criteria have such keys. */
void write_group(struct json *json, const struct criteria *criteria, const struct groups *groups,
                 uint32_t group);
void remark_on_others(const struct groups *groups);

/* Without --all, these cut a table and shorten C++ names. The text lasts until the next call. */
struct row_cut stats_row_cut(const struct request *request);
const char *shown_labels(const struct request *request, const char *path);
