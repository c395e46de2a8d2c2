/* mpelog merge: makes a log of the rank logs in spool directories. */
#include "recovery.h"

#include <stdlib.h>

static bool check_usage(const struct request *request) {
    const char *output = request->given[OPTION_OUTPUT];
    const char *ending = output ? strrchr(output, '.') : NULL;
    if (output &&
        (!*output || (ending && (strcmp(ending, ".clog") == 0 || strcmp(ending, ".live") == 0))))
        return refuse_usage(request->command, "'%.200s' is no name for a merged log", output);
    return true;
}

static int merge(struct request *request) {
    struct recovery recovery;
    if (recovery_find(&recovery, request, true)) {
        recovery_aim(&recovery, request->given[OPTION_OUTPUT]);
        if (recovery_merge(&recovery, &request->error))
            recovery_report(&recovery, &request->error);
    }
    recovery_free(&recovery);
    return EXIT_SUCCESS;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "DIR...",
    .summary = "merge the rank logs of a job that died, still runs, or did not merge them",
    .description =
        "Merges the rank logs in or below the directories into one log, and leaves them as they "
        "are.\n"
        "Calls in progress become open states. It needs no MPI; for a job too large for one\n"
        "machine, use: mpirun -n K mpelog-merge DIR...",
    .output_help = "the log to write; default: the name the run would have used, here",
    .options = OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_RUN),
    .check_usage = check_usage,
    .use_operands = merge};
