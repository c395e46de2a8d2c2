/* mpelog convert: writes a log in another format. */
#include "export/svg/svg.h"
#include "export/text/folded.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/files/destination.h"
#include "tools/mpelog/views/lacks_text.h"

#include <stdlib.h>

static struct svg_size picture_size;

static const struct export_format *format_of(const struct request *request) {
    if (request->given[OPTION_TO])
        return export_format_named(request->given[OPTION_TO]);
    return destination_path(request) ? export_format_of_path(destination_path(request)) : NULL;
}

static bool read_size(const struct request *request, const struct export_format *format) {
    const char *text = request->given[OPTION_SIZE];
    if (text && format->write != export_svg)
        return refuse_usage(request->command, "--size is for svg, not for %s", format->name);
    return !text || svg_parse_size(text, &picture_size) ||
           refuse_usage(
               request->command,
               "--size %.60s: expected pixels such as 1200x600 or 1200, from %dx%d to %dx%d", text,
               SVG_LEAST_WIDTH, SVG_LEAST_HEIGHT, SVG_MOST_PIXELS, SVG_MOST_PIXELS);
}

static bool check_usage(const struct request *request) {
    const struct export_format *format = format_of(request);
    const char *path = destination_path(request);
    if (format && format->medium == EXPORT_BY_NAME && !path)
        return refuse_usage(request->command, "%s needs a file: give -o NAME%s", format->name,
                            format->ending);
    if (format && path && export_path_is_gzipped(path) && !format->may_be_gzipped)
        return refuse_usage(request->command, "%s cannot be gzipped: give -o NAME%s", format->name,
                            format->ending);
    if (format)
        return read_size(request, format);
    if (request->given[OPTION_TO])
        return refuse_usage(request->command, "unknown format %.60s", request->given[OPTION_TO]);
    if (path)
        return refuse_usage(request->command, "the ending of %.200s names no format, so give --to",
                            path);
    return refuse_usage(request->command, "give a format with --to, or a file with -o");
}

static bool write_sized_picture(const struct export *export) {
    return export_svg_sized(export, picture_size);
}

static int convert(struct request *request) {
    struct export_notes notes = {0};
    struct export_format format = *format_of(request);
    if (request->given[OPTION_SIZE])
        format.write = write_sized_picture;
    if (!write_output(request, &format, &notes))
        return EXIT_FAILURE;
    if (format.write == export_folded || format.write == export_folded_states)
        remark_on_lacks(request);
    if (notes.loss_count)
        complain("%s", export_loss_line(&notes, format.name).text);
    if (*notes.advice)
        complain("%s", notes.advice);
    return EXIT_SUCCESS;
}

const struct command convert_command = {
    .name = "convert",
    .summary = "write a log, or a part of it, for other tools",
    .description =
        "Writes the log's records in another format. OUT appears only when it is complete.\n\n"
        "  FORMAT         ending   for\n"
        "  csv            .csv     spreadsheets and pandas\n"
        "  jsonl          .jsonl   jq and scripts\n"
        "  perfetto       .json    the Perfetto viewer\n"
        "  folded         .folded  flame graphs of the samples, or else of the states\n"
        "  folded-states  .folded  flame graphs of the states\n"
        "  svg            .svg     a picture of the timeline, for a paper or a slide\n"
        "  otf2           .otf2    Vampir, ViTE and other readers of OTF2\n"
        "  clog2          .clog2   Jumpshot, through clog2TOslog2\n"
        "  alog           .alog    Upshot and other readers of ALOG\n"
        "  slog           .slog    a smaller log, of a window or some ranks\n"
        "\nThose down to svg are gzipped if OUT ends in .gz.",
    .options = OPTION_BIT(OPTION_TO) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_SIZE) |
               FILTER_OPTIONS,
    .check_usage = check_usage,
    .read_log = convert};
