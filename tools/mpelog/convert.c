/* mpelog convert: writes a log in another format. */
#include "base/draft.h"
#include "command.h"
#include "convert/export.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct draft draft;

static const char *output_path(const struct request *request) {
    const char *path = request->given[OPTION_OUTPUT];
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

static const struct export_format *format_of(const struct request *request) {
    if (request->given[OPTION_TO])
        return export_format_named(request->given[OPTION_TO]);
    return output_path(request) ? export_format_of_path(output_path(request)) : NULL;
}

static bool check_usage(const struct request *request) {
    if (format_of(request))
        return true;
    if (request->given[OPTION_TO])
        return refuse_usage(request->command, "unknown format %.60s", request->given[OPTION_TO]);
    if (output_path(request))
        return refuse_usage(request->command, "the ending of %.200s names no format, so give --to",
                            output_path(request));
    return refuse_usage(request->command, "give a format with --to, or a file with -o");
}

static bool same_file(const struct stat *left, const struct stat *right) {
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

static void remove_draft_and_die(int signal_number) {
    unlink(draft.temporary);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static bool write_draft(const struct export_format *format, struct export *export) {
    static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};
    /* A link stays a link, and the file behind it is replaced. */
    char target[PATH_MAX];
    if (!draft_create(&draft, realpath(export->output_name, target) ? target : export->output_name,
                      export->error))
        return false;
    for (size_t index = 0; index < COUNT_OF(interruptions); index++)
        if (signal(interruptions[index], remove_draft_and_die) == SIG_IGN)
            signal(interruptions[index], SIG_IGN);
    export->descriptor = draft.file;
    if (format->write(export))
        return draft_publish(&draft, export->error);
    draft_discard(&draft);
    return false;
}

static bool write_stream(const struct export_format *format, struct export *export,
                         int descriptor) {
    if (descriptor < 0)
        return fail_errno(export->error, "cannot write %s", export->output_name);
    export->descriptor = descriptor;
    export->to_terminal = isatty(descriptor);
    return format->write(export);
}

static bool write_output(struct request *request) {
    const char *path = output_path(request);
    const struct export_format *format = format_of(request);
    struct export export = {.log = request->log,
                            .filter = &request->filter,
                            .output_name = path ? path : "standard output",
                            .error = &request->error};
    struct stat input, output, standard;
    bool exists = (path ? stat(path, &output) : fstat(STDOUT_FILENO, &output)) == 0;
    if (exists && stat(request->path, &input) == 0 && same_file(&input, &output))
        return fail(export.error, "cannot write %s: it is the log that is being read",
                    export.output_name);
    if (!path || (exists && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&output, &standard)))
        return write_stream(format, &export, STDOUT_FILENO);
    /* A device or a named pipe must not be replaced by a file. */
    if (exists && !S_ISREG(output.st_mode))
        return write_stream(format, &export, open(path, O_WRONLY | O_CLOEXEC));
    return write_draft(format, &export);
}

static int convert(struct request *request) {
    return write_output(request) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command convert_command = {
    .name = "convert",
    .summary = "write a log as CSV",
    .description =
        "Writes the log's records in another format. OUT appears only when it is complete.",
    .options = OPTION_BIT(OPTION_TO) | OPTION_BIT(OPTION_OUTPUT) | FILTER_OPTIONS,
    .check_usage = check_usage,
    .read_log = convert};
