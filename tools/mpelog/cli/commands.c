#include "commands.h"

#include <stddef.h>

const struct command *const commands[] = {&run_command,     &info_command,
                                          &analyze_command, &view_command,
                                          &report_command,  &stats_command,
                                          &diff_command,    &print_command,
                                          &check_command,   &convert_command,
                                          &merge_command,   &stuck_command,
                                          &collect_command, NULL};

const struct overview overview = {
    .description =
        "Traces MPI programs, and reads their logs (NAME.slog) and MPE's CLOG2, CLOG and ALOG.",
    .example = "mpirun -n 4 mpelog run ./app, then mpelog stats app.slog",
    .exit_status = "0 good, 1 bad data or failure, 2 bad usage.",
    .help_help = "show this text, or after a command its own",
    .version_help = "show the version"};
