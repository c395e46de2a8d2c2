#include "commands.h"

#include <stddef.h>

#define COMMAND_ROW(name) &name##_command,
const struct command *const commands[] = {COMMANDS(COMMAND_ROW) NULL};

const struct overview overview = {
    .description =
        "Traces MPI programs, and reads their logs (NAME.slog) and MPE's CLOG2, CLOG and ALOG.",
    .example = "mpirun -n 4 mpelog run ./app, then mpelog stats app.slog",
    .exit_status = "0 good, 1 bad data or failure, 2 bad usage.",
    .help_help = "show this text, or after a command its own",
    .version_help = "show the version"};
