/* mpelog check: is the log whole, and does it keep its promises? */
#include "analysis/check.h"

#include "command.h"
#include "json.h"
#include "output.h"

#include <stdlib.h>

static size_t shown_problems(const struct check_report *report) {
    return report->problem_count < CHECK_SHOWN_PROBLEMS ? report->problem_count
                                                        : CHECK_SHOWN_PROBLEMS;
}

static void write_json(const struct check_report *report) {
    struct document document = {0};
    document_member(&document, "ok", json_boolean(report->problem_count == 0));
    document_member(&document, "sections", value_of_count(report->sections));
    document_member(&document, "records", value_of_count(report->records));
    document_member(&document, "problem_count", value_of_count(report->problem_count));
    document_begin_list(&document, "problems");
    for (size_t index = 0; index < shown_problems(report); index++)
        document_item(&document, value_of_text(report->problems[index]));
    document_end_list(&document);
    document_end(&document);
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

static int check(struct request *request) {
    struct check_report report;
    if (!check_log(request->log, &report, &request->error))
        return EXIT_FAILURE;
    int status = report.problem_count ? EXIT_FAILURE : EXIT_SUCCESS;
    output_settle_status(status);
    if (request->given[OPTION_JSON])
        write_json(&report);
    else
        write_text(request->path, &report);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "verify a log's checksums and invariants",
    .description =
        "Reads the whole log, and verifies the checksum of every byte, the order, depth and\n"
        "bounds of its records, and every count and total that it states.",
    .options = OPTION_BIT(OPTION_JSON),
    .read_log = check};
