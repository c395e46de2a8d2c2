/* The tables of the bash completion, as shell functions. */
#include "export/formats.h"
#include "manual.h"

#include <string.h>

/* Says how to complete the value that a placeholder of the help stands for. */
static void put_kind(FILE *out, const char *placeholder) {
    static const char *const paths[] = {"LOG", "OUT", "PATH", "FILE", "DIR"};
    if (strchr(placeholder, '|')) {
        fputs("words ", out);
        for (; *placeholder; placeholder++)
            fputc(*placeholder == '|' ? ' ' : *placeholder, out);
        return;
    }
    bool is_path = false;
    for (size_t index = 0; index < COUNT_OF(paths); index++)
        is_path |= strcmp(placeholder, paths[index]) == 0;
    fputs(is_path ? "file" : "other", out);
}

static bool takes_format(const struct option_entry *option) {
    return !option->setting && strcmp(option->row.name, option_rows[OPTION_TO].name) == 0;
}

static void put_value_case(FILE *out, const struct command *command,
                           const struct option_entry *option) {
    fprintf(out, "    '%s --%s'", command->name, option->row.name);
    if (option->row.letter)
        fprintf(out, " | '%s -%c'", command->name, option->row.letter);
    fprintf(out, ") value='%s", option->value_is_optional ? "optional " : "");
    if (takes_format(option)) {
        fputs("words", out);
        for (size_t index = 0; index < export_format_count; index++)
            fprintf(out, " %s", export_formats[index].name);
    } else {
        put_kind(out, option->row.value);
    }
    fputs("' ;;\n", out);
}

static void put_command_case(FILE *out, const struct command *command) {
    fprintf(out, "    %s) options='", command->name);
    struct option_list options = options_of(command);
    for (size_t index = 0; index < options.count; index++) {
        const struct option_row *row = &options.items[index].row;
        if (row->letter)
            fprintf(out, "%s-%c", index ? " " : "", row->letter);
        fprintf(out, "%s--%s", index || row->letter ? " " : "", row->name);
    }
    fputs("' ;;\n", out);
}

void write_completion_tables(FILE *out) {
    fputs("# bash completion for mpelog " MPELOG_VERSION "\n\n_mpelog_commands() {\n    commands='",
          out);
    for (size_t index = 0; commands[index]; index++)
        fprintf(out, "%s%s", index ? " " : "", commands[index]->name);
    fputs("'\n}\n\n_mpelog_options() {\n    case $1 in\n", out);
    for (size_t index = 0; commands[index]; index++)
        put_command_case(out, commands[index]);
    fputs("    esac\n}\n\n_mpelog_value() {\n    case \"$1 $2\" in\n", out);
    for (size_t index = 0; commands[index]; index++) {
        struct option_list options = options_of(commands[index]);
        for (size_t at = 0; at < options.count; at++)
            if (options.items[at].row.value)
                put_value_case(out, commands[index], &options.items[at]);
    }
    fputs("    *) value= ;;\n    esac\n}\n\n", out);
}
