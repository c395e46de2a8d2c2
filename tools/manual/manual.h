/* Makes the manual pages and the bash completion, at build time, from the tables behind --help. */
#pragma once

#include "tools/mpelog/cli/commands.h"

#include <stdio.h>

/* An option of any subcommand. */
struct option_entry {
    struct option_row row;
    bool value_is_optional;
    const struct setting *setting; /* or NULL */
};

struct option_list {
    struct option_entry items[OPTION_COUNT + SETTINGS_MAX];
    size_t count;
};

struct option_list options_of(const struct command *command);

void write_main_page(FILE *out);
void write_command_page(FILE *out, const struct command *command);
/* The part of the completion that completion.bash asks. */
void write_completion_tables(FILE *out);
