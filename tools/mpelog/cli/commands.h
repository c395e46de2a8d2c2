/* The whole tool, as --help, the manual pages and the bash completion show it. */
#ifndef MPELOG_CLI_COMMANDS_H
#define MPELOG_CLI_COMMANDS_H

#include "command.h"
#include "settings/table.h"

/* Ends with NULL. */
extern const struct command *const commands[];

struct overview {
    const char *description, *example, *exit_status, *help_help, *version_help;
};

extern const struct overview overview;

extern const struct command view_command, report_command;

/* Its options are the rows of the settings table. */
extern const struct command run_command;
extern const char run_exit_status[];

/* The letter that also stands for a setting's flag, or 0. */
char setting_letter(const struct setting *setting);
/* A flag with no value means "yes". */
bool setting_value_is_optional(const struct setting *setting);

#endif
