/* mpelog diff: what changed between two runs, and whether that is too much. */
#include "analysis/lacks_json.h"
#include "analysis/profile/regression.h"
#include "model/record.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/table.h"
#include "tools/mpelog/files/input.h"
#include "tools/mpelog/files/selection.h"
#include "tools/mpelog/views/measures.h"

#include <math.h>
#include <stdlib.h>

enum { SHOWN_ROWS = 12 };

static const char *const side_letters[SIDES] = {"A", "B"}, *const side_keys[SIDES] = {"a", "b"};

/* A number below 1 with no sign could be a fraction or a percentage. */
static bool parse_percentage(const char *text, double *fraction) {
    text += strspn(text, " \t");
    size_t length = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    bool is_number = length > 0 && end == text + length;
    end += strspn(end, " \t");
    bool has_sign = *end == '%';
    end += has_sign + strspn(end + has_sign, " \t");
    *fraction = number / 100;
    return is_number && !*end && isfinite(number) && (has_sign || number == 0 || number >= 1);
}

static bool check_usage(const struct request *request) {
    const char *limit = request->given[OPTION_FAIL_OVER];
    if (request->operands.count != SIDES)
        return refuse_usage(request->command, "it compares two logs, and was given %zu",
                            request->operands.count);
    return !limit || parse_percentage(limit, &(double){0}) ||
           refuse_usage(request->command,
                        "--fail-over %.60s: expected a percentage, such as 5%% or 0.5%%", limit);
}

static struct label percent_label(double before, double after) {
    struct label label = {""};
    if (before > 0)
        snprintf(label.text, sizeof label.text, after > 100 * before ? "%.3g times" : "%+.1f%%",
                 after > 100 * before ? after / before : 100 * (after - before) / before);
    return label;
}

static void print_run_time(const struct compared_run *runs) {
    double before = (double)runs[BEFORE].working_ns, after = (double)runs[AFTER].working_ns;
    int32_t ranks_before = mpelog_run_of(runs[BEFORE].log)->ranks,
            ranks_after = mpelog_run_of(runs[AFTER].log)->ranks;
    printf("\nRun time: %s%s %s", after < before ? "-" : "+",
           mean_time_label(fabs(after - before)).text, percent_label(before, after).text);
    if (ranks_before != ranks_after && ranks_before > 0 && after > 0)
        printf("; B is %.3g times as fast, on %.3g times the ranks", before / after,
               (double)ranks_after / ranks_before);
    putchar('\n');
}

static void print_runs(const struct request *request, const struct comparison *comparison) {
    const struct compared_run *runs = comparison->runs;
    struct table table = {.alignments = "llrrrr"};
    table_cells(&table, "|log|ranks|run time|messages|bytes");
    for (int side = 0; side < SIDES; side++) {
        const char *mark = lacks_messages(&runs[side].lacks) ? " logged" : "";
        table_text(&table, side_letters[side]);
        table_text(&table, request->operands.items[side]);
        table_text(&table, count_label(runs[side].ranks).text);
        table_format(&table, "%s%s", duration_label(runs[side].working_ns).text,
                     has_lost_records(&runs[side]) ? " logged" : "");
        table_format(&table, "%s%s", count_label(runs[side].messages).text, mark);
        table_format(&table, "%s%s", size_label(runs[side].message_bytes).text, mark);
    }
    table_print(&table);
    if (has_comparable_run_times(comparison))
        print_run_time(runs);
    else if (has_lost_records(&runs[BEFORE]) || has_lost_records(&runs[AFTER]))
        puts("\nRun time: not compared, as a log lacks records. The tables have only what was "
             "logged.");
    else
        puts("\nRun time: not compared, as only one log has MPI_Init or MPI_Finalize.");
    for (int side = 0; side < SIDES; side++) {
        struct label heading;
        snprintf(heading.text, sizeof heading.text, "%s %s", side_letters[side],
                 runs[side].is_cut_short ? "is cut short"
                 : runs[side].has_gaps   ? "has gaps"
                                         : "is incomplete");
        print_lacks(heading.text, &runs[side].lacks);
    }
}

static void add_times(struct table *table, const struct comparison *comparison,
                      const struct change *change) {
    double before = time_in(change, BEFORE), after = time_in(change, AFTER);
    const char *absent = is_function_change(change) ? "not named" : "not logged";
    for (int side = 0; side < SIDES; side++)
        table_text(table, change->is_left_out[side]
                              ? absent
                              : mean_time_label(side == BEFORE ? before : after).text);
    if (has_comparable_times(comparison, change)) {
        table_format(table, "%s%s", after < before ? "-" : "+",
                     mean_time_label(fabs(after - before)).text);
        table_text(table, !change->is_present[BEFORE]  ? "new"
                          : !change->is_present[AFTER] ? "gone"
                                                       : percent_label(before, after).text);
    } else {
        table_cells(table, "unknown|");
    }
    for (int side = 0; side < SIDES; side++)
        table_text(table, change->is_left_out[side]
                              ? ""
                              : mean_time_label((double)change->most_ns[side]).text);
}

static void add_change(struct table *table, const struct comparison *comparison,
                       const struct change *change) {
    table_format(table, "%s%s", change->name,
                 change->family == MPELOG_FAMILY_ATTRIBUTE ? " (attribute)" : "");
    add_times(table, comparison, change);
    for (int side = 0; side < SIDES; side++) {
        double calls = change->measures[side][MEASURE_CALLS];
        if (change->is_left_out[side] || change == &comparison->outside)
            table_text(table, "");
        else if (calls < 1000)
            table_format(table, "%.4g", calls);
        else
            table_text(table, count_label((uint64_t)fmin(calls + 0.5, 0x1p63)).text);
    }
}

static void print_changes(const struct request *request, const struct comparison *comparison,
                          bool of_regions) {
    struct table table = {.alignments = "lrrrrrrrr"};
    table_text(&table, of_regions ? "region" : "call");
    table_cells(&table, "A|B|change||slowest A|slowest B|calls A|calls B");
    const struct change *outside = &comparison->outside;
    bool has_outside = !of_regions && outside->is_present[BEFORE], owes_outside = has_outside;
    size_t count = 0;
    for (size_t at = 0; at < comparison->changes.count; at++) {
        const struct change *change = &comparison->changes.items[at];
        if (is_programs_time(change->family) != of_regions ||
            (++count > SHOWN_ROWS && !request->given[OPTION_ALL]))
            continue;
        if (owes_outside && fabs(change_in_ns(outside)) > fabs(change_in_ns(change))) {
            add_change(&table, comparison, outside);
            owes_outside = false;
        }
        add_change(&table, comparison, change);
    }
    if (owes_outside)
        add_change(&table, comparison, outside);
    if (count == 0 && !has_outside) {
        bytes_free(&table.cells);
        return;
    }
    putchar('\n');
    table_print(&table);
    if (count > SHOWN_ROWS && !request->given[OPTION_ALL])
        printf("%zu more changed less; --all shows them.\n", count - SHOWN_ROWS);
}

static uint64_t samples_in(const struct comparison *comparison, const struct change *change,
                           int side) {
    return (uint64_t)llround(change->measures[side][MEASURE_CALLS] * comparison->runs[side].ranks);
}

/* Names stand last, as they are long. */
static void print_functions(const struct request *request, const struct comparison *comparison) {
    struct table table = {.alignments = "rrrrrrrrl"};
    table_cells(&table, "A|B|change||slowest A|slowest B|samples A|samples B|function");
    bool shows_all = request->given[OPTION_ALL];
    size_t count = 0;
    for (size_t at = 0; at < comparison->functions.count; at++) {
        const struct change *change = &comparison->functions.items[at];
        bool has_time = time_in(change, BEFORE) > 0 || time_in(change, AFTER) > 0;
        if (!has_time || (++count > SHOWN_ROWS && !shows_all))
            continue;
        add_times(&table, comparison, change);
        for (int side = 0; side < SIDES; side++)
            table_text(&table, count_label(samples_in(comparison, change, side)).text);
        table_function(&table, change->name, shows_all);
    }
    if (count == 0) {
        bytes_free(&table.cells);
        return;
    }
    putchar('\n');
    table_print(&table);
    if (count > SHOWN_ROWS && !shows_all)
        printf("%zu more changed less; --all shows them.\n", count - SHOWN_ROWS);
    puts("A function's own CPU time, estimated from samples, as the mean over the ranks.");
}

static void print_comparison(const struct request *request, const struct comparison *comparison) {
    print_runs(request, comparison);
    print_changes(request, comparison, true);
    print_changes(request, comparison, false);
    if (comparison->changes.count > 0 || comparison->outside.is_present[BEFORE])
        puts("Times are inclusive. They and the calls are means over the ranks, but for the "
             "slowest rank's.");
    print_functions(request, comparison);
    bool is_sampled = log_has_samples(comparison->runs[BEFORE].log);
    if (is_sampled != log_has_samples(comparison->runs[AFTER].log))
        printf("\nFunctions: not compared, as only %s has samples.\n", is_sampled ? "A" : "B");
}

static void write_run(struct json *json, const char *path, const struct compared_run *run) {
    json_add_text(json, "file", path);
    json_add_count(json, "ranks", run->ranks);
    json_add_int(json, "run_ns", run->working_ns);
    json_add_count(json, "messages", run->messages);
    json_add_count(json, "bytes", run->message_bytes);
    json_add_bool(json, "cut_short", run->is_cut_short);
    json_add_bool(json, "has_gaps", run->has_gaps);
    json_add_lacks(json, &run->lacks, false);
}

static void write_side(struct json *json, const struct change *change, int side) {
    if (!change->is_present[side]) {
        json_add_null(json, side_keys[side]);
        return;
    }
    json_begin_object(json, side_keys[side]);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        json_add_real(json, measure_keys[measure], change->measures[side][measure]);
    json_add_count(json, "most_inclusive_ns", change->most_ns[side]);
    json_end(json);
}

static void write_change(struct json *json, const char *key, const struct comparison *comparison,
                         const struct change *change) {
    json_begin_object(json, key);
    json_add_text(json, "name", change->name);
    if (change != &comparison->outside)
        json_add_text(json, "family", mpelog_family_word(change->family));
    json_add_real(json, "change_ns",
                  has_comparable_times(comparison, change) ? change_in_ns(change) : NAN);
    write_side(json, change, BEFORE);
    write_side(json, change, AFTER);
    json_end(json);
}

static void write_function(struct json *json, const struct comparison *comparison,
                           const struct change *change) {
    json_begin_object(json, NULL);
    json_add_text(json, "name", change->name);
    json_add_real(json, "change_ns",
                  has_comparable_times(comparison, change) ? change_in_ns(change) : NAN);
    for (int side = 0; side < SIDES; side++) {
        if (!change->is_present[side]) {
            json_add_null(json, side_keys[side]);
            continue;
        }
        json_begin_object(json, side_keys[side]);
        json_add_count(json, "samples", samples_in(comparison, change, side));
        json_add_real(json, "exclusive_ns", change->measures[side][MEASURE_EXCLUSIVE]);
        json_add_real(json, "inclusive_ns", change->measures[side][MEASURE_INCLUSIVE]);
        json_add_count(json, "most_exclusive_ns", change->most_ns[side]);
        json_end(json);
    }
    json_end(json);
}

static void write_comparison(const struct request *request, const struct comparison *comparison,
                             bool has_failed) {
    struct json *json = begin_document();
    for (int side = 0; side < SIDES; side++) {
        json_begin_object(json, side_keys[side]);
        write_run(json, request->operands.items[side], &comparison->runs[side]);
        json_end(json);
    }
    json_add_bool(json, "failed", has_failed);
    json_add_bool(json, "run_times_compare", has_comparable_run_times(comparison));
    if (comparison->outside.is_present[BEFORE])
        write_change(json, "outside_mpi", comparison, &comparison->outside);
    else
        json_add_null(json, "outside_mpi");
    json_begin_lines(json, "names");
    for (size_t at = 0; at < comparison->changes.count; at++)
        write_change(json, NULL, comparison, &comparison->changes.items[at]);
    json_end(json);
    json_add_bool(json, "functions_compare", compares_functions(comparison));
    json_begin_lines(json, "functions");
    for (size_t at = 0; at < comparison->functions.count; at++)
        write_function(json, comparison, &comparison->functions.items[at]);
    json_end(json);
    json_end(json);
}

static void judge(const struct request *request, const struct comparison *comparison,
                  struct error *verdict) {
    struct regression_check check = {.is_by_name = request->given[OPTION_NAME],
                                     .takes_outside = request->filter.names_outside,
                                     .paths = request->operands.items};
    parse_percentage(request->given[OPTION_FAIL_OVER], &check.limit);
    check_regression(comparison, &check, verdict);
}

static void diff(struct request *request) {
    struct comparison comparison = {0};
    mpelog_file *logs[SIDES] = {0};
    request->filter.hides_default = true;
    for (int side = 0; side < SIDES && !request->error.failed; side++) {
        request->path = request->operands.items[side];
        logs[side] = comparison.runs[side].log = open_input(request);
    }
    if (!request->error.failed)
        resolve_names(request, logs, SIDES);
    struct function_profile functions[SIDES] = {{0}};
    if (!request->error.failed && log_has_samples(logs[BEFORE]) && log_has_samples(logs[AFTER]))
        for (int side = 0; side < SIDES && read_functions(request, logs[side], &functions[side]);
             side++)
            comparison.runs[side].functions = &functions[side];
    if (!request->error.failed && compare_runs(&comparison, &request->filter, &request->error)) {
        if (request->given[OPTION_FAIL_OVER])
            judge(request, &comparison, &request->error);
        output_settle_status(request->error.failed);
        if (request->given[OPTION_JSON])
            write_comparison(request, &comparison, request->error.failed);
        else
            print_comparison(request, &comparison);
        fflush(stdout);
        if (!request->error.failed || comparison.changes.count > 0)
            remark_on_selection(request, logs, SIDES);
    }
    comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++) {
        function_profile_free(&functions[side]);
        mpelog_close(comparison.runs[side].log);
    }
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two runs",
    .operands = "LOG_A LOG_B",
    .description =
        "Shows what changed from run A to run B, by region, call and function, for the mean rank.\n"
        "--fail-over judges the run time or, with --name, each state that matches.",
    .options = OPTION_BIT(OPTION_FAIL_OVER) | OPTION_BIT(OPTION_ALL) | OPTION_BIT(OPTION_RANKS) |
               OPTION_BIT(OPTION_NAME) | OPTION_BIT(OPTION_JSON),
    .check_usage = check_usage,
    .use_operands = diff};
