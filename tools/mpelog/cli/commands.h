/* The whole tool, as --help, the manual pages and the bash completion show it. */
#pragma once

#include "command.h"
#include "settings/table.h"

/* In the order of the help. commands/NAME.c defines NAME_command. */
/* clang-format off */
#define COMMANDS(X) \
    X(run) \
    X(info) \
    X(analyze) \
    X(view) \
    X(report) \
    X(stats) \
    X(diff) \
    X(scaling) \
    X(print) \
    X(check) \
    X(convert) \
    X(merge) \
    X(stuck) \
    X(collect)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND

/* Ends with NULL. */
extern const struct command *const commands[];

struct overview {
    const char *description, *example, *exit_status, *help_help, *version_help;
};

extern const struct overview overview;

/* The options of `run` are the rows of the settings table. */
extern const char run_exit_status[];

/* The letter that also stands for a setting's flag, or 0. */
char setting_letter(const struct setting *setting);
/* A flag with no value means "yes". */
bool setting_value_is_optional(const struct setting *setting);
