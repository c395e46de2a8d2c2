/* mpelog scaling: how a program scales over several runs, and what keeps it from scaling. */
#include "analysis/waits/wait_analysis.h"
#include "export/svg/scaling_charts.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/progress.h"
#include "tools/mpelog/files/destination.h"
#include "tools/mpelog/files/input.h"
#include "tools/mpelog/files/scratch.h"
#include "tools/mpelog/views/scaling_views.h"

static bool check_usage(const struct request *request) {
    const char *path = destination_path(request);
    const struct export_format *format = path ? export_format_of_path(path) : NULL;
    if (request->operands.count < 2)
        return refuse_usage(request->command, "it needs two logs or more, and was given one");
    if (path && !(format && format->write == export_svg))
        return refuse_usage(request->command, "-o writes charts, so give a name such as runs.svg");
    return !(request->given[OPTION_OUTPUT] && !path && request->given[OPTION_JSON]) ||
           refuse_usage(request->command, "the charts and the JSON cannot share standard output");
}

static bool add_run(struct request *request, struct scaling *scaling, const char *path) {
    request->path = path;
    if (!ARRAY_PUSH(scaling->runs, (struct scaled_run){.path = path, .log = open_input(request)}))
        out_of_memory();
    struct scaled_run *run = &ARRAY_LAST(scaling->runs);
    if (!run->log || !read_functions(request, run->log, &run->functions))
        return false;
    struct path scratch = scratch_directory(wait_analysis_scratch_size(run->log));
    struct wait_request question = {.scratch_directory = scratch.text,
                                    .keeps_going = progress_of_analysis};
    run->report = analyze_waits(run->log, &question, &request->error);
    return run->report;
}

static void show(struct request *request, const struct scaling *scaling) {
    static const struct export_format charts = {
        .write = export_scaling_charts, .name = "svg", .ending = ".svg", .traits = FORMAT_GZIP};
    if (request->given[OPTION_OUTPUT]) {
        request->log = scaling->runs.items[0].log;
        write_output(request, &charts, scaling);
        request->log = NULL;
    }
    if (request->error.failed || (request->given[OPTION_OUTPUT] && !destination_path(request)))
        return;
    if (request->given[OPTION_JSON])
        write_scaling(scaling);
    else
        print_scaling(scaling, request->given[OPTION_ALL]);
}

static void scaling(struct request *request) {
    struct scaling result = {.is_weak = request->given[OPTION_WEAK]};
    bool is_read = true;
    for (size_t at = 0; is_read && at < request->operands.count; at++)
        is_read = add_run(request, &result, request->operands.items[at]);
    if (is_read && scaling_find(&result, &request->error))
        show(request, &result);
    scaling_free_parts(&result);
    for (size_t at = 0; at < result.runs.count; at++) {
        function_profile_free(&result.runs.items[at].functions);
        wait_report_free(result.runs.items[at].report);
        mpelog_close(result.runs.items[at].log);
    }
    free(result.runs.items);
}

const struct command scaling_command = {
    .name = "scaling",
    .summary = "show how a program scales over several runs",
    .operands = "LOG LOG...",
    .description =
        "Shows each run's speed-up and efficiencies against the run with the fewest ranks, and\n"
        "the functions, calls and regions that stop scaling.",
    .output_help = "also draw charts, to a file such as runs.svg; - gives them alone",
    .options = OPTION_BIT(OPTION_WEAK) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_ALL) |
               OPTION_BIT(OPTION_JSON),
    .name_keeping = KEEPS_NAMES_ALWAYS,
    .check_usage = check_usage,
    .use_operands = scaling};
