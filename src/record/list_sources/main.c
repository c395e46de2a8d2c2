/* The program behind `mpelog run --list-sources`. It sets up each source as a traced program would,
 * and so needs the recorder, which the tool does not link. */
#include "record/source_driver/source_selection.h"
#include "record/sources/registry.h"

#include <stdio.h>
#include <stdlib.h>

static void print_event(const char *event, const char *obstacle) {
    if (obstacle)
        printf("    %-26s no: %s\n", event, obstacle);
    else
        printf("    %s\n", event);
}

int main(void) {
    for (const struct source *const *source = source_registry; *source; source++) {
        struct error error = {0};
        printf("%-20s %s\n", (*source)->usage, (*source)->summary);
        if (!source_probe(*source, print_event, &error))
            printf("    not available: %s\n", error.text);
    }
    fputs("\nThe default is", stdout);
    for (const struct source *const *source = source_registry; *source; source++) {
        const char *rest = (*source)->in_default;
        if (rest)
            printf(" %s%s%s", (*source)->name, *rest && *rest != '@' ? ":" : "", rest);
    }
    puts(". To add to it: --sources default,rusage");
    return EXIT_SUCCESS;
}
