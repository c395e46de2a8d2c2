/* mpelog check: is the log whole, and does it keep its promises? */
#include "integrity/check/check.h"

#include "import/mpe/import.h"
#include "integrity/salvage/salvage.h"
#include "tools/mpelog/cli/command.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/files/input.h"

#include <string.h>

static size_t shown_problems(const struct check_report *report) {
    return report->problem_count < CHECK_SHOWN_PROBLEMS ? report->problem_count
                                                        : CHECK_SHOWN_PROBLEMS;
}

static void write_json(const struct check_report *report) {
    struct json *json = begin_document();
    json_add_bool(json, "ok", report->problem_count == 0);
    json_add_count(json, "sections", report->sections);
    json_add_count(json, "records", report->records);
    json_add_count(json, "problem_count", report->problem_count);
    json_begin_lines(json, "problems");
    for (size_t index = 0; index < shown_problems(report); index++)
        json_add_text(json, NULL, report->problems[index]);
    json_end(json);
    json_end(json);
}

static void write_text(const char *path, const struct check_report *report) {
    for (size_t index = 0; index < shown_problems(report); index++)
        complain("%s: %s", path, report->problems[index]);
    if (report->problem_count > CHECK_SHOWN_PROBLEMS)
        complain("%s: %s problems in all", path, count_label(report->problem_count).text);
    if (report->problem_count == 0)
        printf("%s: ok, %s record%s in %s sections\n", printable(path),
               count_label(report->records).text, plural(report->records),
               count_label(report->sections).text);
}

static void check(struct request *request) {
    struct check_report report;
    request->has_failed = !check_log(request->log, &report, &request->error);
    if (request->has_failed)
        return;
    if (input_damage() && report.problem_count++ < CHECK_SHOWN_PROBLEMS)
        snprintf(report.problems[report.problem_count - 1], CHECK_PROBLEM_SIZE, "%.200s",
                 input_damage());
    request->has_failed = report.problem_count > 0;
    output_settle_status(request->has_failed);
    if (request->given[OPTION_JSON])
        write_json(&report);
    else
        write_text(request->path, &report);
}

static bool check_usage(const struct request *request) {
    const char *output = request->given[OPTION_OUTPUT];
    if (!request->given[OPTION_SALVAGE])
        return !output || refuse_usage(request->command, "-o goes with --salvage");
    return (output && *output && strcmp(output, "-") != 0) ||
           refuse_usage(request->command, "--salvage needs a file to write: -o OUT");
}

static void write_salvage_json(const struct salvage_report *report) {
    struct json *json = begin_document();
    json_add_count(json, "records", report->records);
    for (size_t loss = 0; loss < SALVAGE_LOSSES; loss++)
        json_add_count(json, salvage_warnings[loss].key, report->losses[loss]);
    json_end(json);
}

static void write_salvage_text(const char *output, const struct salvage_report *report) {
    for (size_t loss = 0; loss < SALVAGE_LOSSES; loss++)
        if (report->losses[loss])
            printf("%s: %s\n", salvage_warnings[loss].text, count_label(report->losses[loss]).text);
    printf("wrote %s with %s record%s\n", printable(output), count_label(report->records).text,
           plural(report->records));
}

/* An import keeps what is intact anyway. */
static bool salvage_old_file(struct request *request, const char *output,
                             struct salvage_report *report) {
    if (!import_to_file(&request->path, 1, output, &request->error))
        return false;
    mpelog_file *log = open_log(output, &request->error);
    if (!log)
        return false;
    *report = (struct salvage_report){.records = mpelog_run_of(log)->records};
    report->losses[SALVAGE_UNCOUNTED_LOSSES] = input_damage() != NULL;
    mpelog_close(log);
    return true;
}

static void salvage(struct request *request) {
    const char *output = request->given[OPTION_OUTPUT];
    struct salvage_report report = {0};
    if (import_kind_of(request->path) != IMPORT_NOTHING
            ? !salvage_old_file(request, output, &report)
            : !salvage_log(request->path, output, &report, &request->error))
        return;
    if (request->given[OPTION_JSON])
        write_salvage_json(&report);
    else
        write_salvage_text(output, &report);
}

const struct command check_command = {
    .name = "check",
    .summary = "verify a log's checksums and invariants",
    .description =
        "Reads the whole log, and verifies the checksum of every byte, the order, depth and\n"
        "bounds of its records, and every count and total that it states.",
    .output_help = "the log that --salvage writes",
    .options = OPTION_BIT(OPTION_SALVAGE) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_JSON),
    .reports_damage = true,
    .check_usage = check_usage,
    .name_keeping = KEEPS_NAMES_NEVER,
    .read_log = check,
    .use_operands = salvage};
