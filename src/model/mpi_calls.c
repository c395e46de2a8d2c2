#include "model/mpi_calls.h"

#include "model/record.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

enum { LOWER_CASE_BIT = 'a' - 'A' };

/* fnmatch is slow, and the first letter rules out most rows. */
static bool fits(const char *glob, const char *name) {
    bool may_fit = *glob == '*' || (*glob | LOWER_CASE_BIT) == (*name | LOWER_CASE_BIT);
    return may_fit &&
           (strchr(glob, '*') ? fnmatch(glob, name, FNM_CASEFOLD) : strcasecmp(glob, name)) == 0;
}

struct call_info call_info_named(const char *text) {
    char bare[64];
    snprintf(bare, sizeof bare, "%s", strncasecmp(text, "MPI_", 4) == 0 ? text + 4 : text);
    char *ending = strrchr(bare, '_');
    if (ending && strcasecmp(ending, "_c") == 0)
        *ending = '\0';
    const struct call_row *row = call_table;
    while (row->info.id != 0 && !fits(row->glob, bare))
        row++;
    return row->info;
}

struct call_info call_info_of(const mpelog_name *name) {
    struct call_info call = {0};
    if (is_mpi_family(name->family)) {
        call = call_info_named(name->text);
        /* A later version has logged a call that we do not know. */
        if (call.id == 0 && name->family != MPELOG_FAMILY_OTHER)
            call.waits_for = WAITS_FOR_UNKNOWN;
    }
    call.family = name->family;
    return call;
}
