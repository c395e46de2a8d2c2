/* mpelog stats --by function: the CPU time of each function, from the samples. */
#include "analysis/profile/functions.h"
#include "measures.h"
#include "stats.h"

static void add_function(struct grouped_table *table, const struct function_row *row,
                         uint64_t cpu_ns) {
    struct table *cells = &table->cells;
    grouped_row_begin(table, row->group);
    table_format(cells, "%.1f%%", cpu_ns ? 100 * (double)row->exclusive.sum / (double)cpu_ns : 0);
    table_text(cells, time_label(row->exclusive.sum).text);
    table_text(cells, time_label(row->inclusive.sum).text);
    table_spread(cells, &row->exclusive, time_label);
    table_text(cells, count_label(row->samples).text);
    table_function(cells, row->name, table->request->given[OPTION_ALL]);
    grouped_row_end(table, row->group);
}

static void print_functions(const struct request *request, const struct criteria *criteria,
                            const struct function_profile *profile, const struct lacks *lacks) {
    const struct function_row *rows = profile->rows.items;
    print_stats_scope(request, profile->ranks, lacks);
    if (profile->rows.count == 0) {
        puts("No samples.");
        return;
    }
    struct grouped_table table = {request, criteria, &profile->groups, "", {0}};
    grouped_table_begin(&table, "rrrrrrrl",
                        "share|exclusive|inclusive|least|mean|most|samples|function");
    struct row_cut cut = stats_row_cut(request);
    for (size_t at = 0; at < profile->rows.count; at++)
        row_cut_add(&cut, rows[at].exclusive.sum);
    for (size_t at = 0; at < profile->rows.count; at++)
        if (row_cut_shows(&cut, rows[at].exclusive.sum))
            add_function(&table, &rows[at], profile->cpu_ns);
    putchar('\n');
    table_print(&table.cells);
    puts("CPU time, estimated from samples. Least, mean and most: a rank's exclusive time.");
    row_cut_print(&cut, "function");
}

static void write_functions(const struct request *request, const struct criteria *criteria,
                            const struct function_profile *profile, const struct lacks *lacks) {
    static const char *const keys[] = {"exclusive_ns", "inclusive_ns"};
    struct json *json = begin_stats_document(request, lacks);
    json_add_count(json, "ranks", profile->ranks);
    json_add_count(json, "cpu_ns", profile->cpu_ns);
    json_begin_lines(json, "functions");
    for (size_t at = 0; at < profile->rows.count; at++) {
        const struct function_row *row = &profile->rows.items[at];
        const struct spread spreads[] = {row->exclusive, row->inclusive};
        json_begin_object(json, NULL);
        write_group(json, criteria, &profile->groups, row->group);
        json_add_text(json, "name", row->name);
        json_add_bool(json, "is_mpi", row->is_mpi);
        json_add_count(json, "samples", row->samples);
        write_sums(json, keys, spreads, COUNT_OF(keys));
        write_spreads(json, keys, spreads, COUNT_OF(keys));
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

uint32_t stats_of_functions(struct request *request, const struct breakdown_request *asked,
                            const struct lacks *lacks) {
    struct function_profile profile = {0};
    if (request->given[OPTION_TREE]) {
        fail(&request->error, "--by function is a flat table; --tree alone shows the functions");
    } else if (!log_has_samples(request->log)) {
        fail(&request->error, "the log has no samples; run with cputime in MPE_SOURCES");
    } else if (function_profile_read(request->log, asked, &profile, &request->error)) {
        (request->given[OPTION_JSON] ? write_functions : print_functions)(request, asked->criteria,
                                                                          &profile, lacks);
        remark_on_others(&profile.groups);
    }
    uint32_t met = profile.conditions_met;
    function_profile_free(&profile);
    return met;
}
