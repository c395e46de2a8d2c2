/* mpelog stuck: where each rank of a live or dead job is, and for whom it waits. */
#include "analysis/deadlock/deadlock.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/files/input.h"
#include "tools/mpelog/files/recovery.h"
#include "tools/mpelog/views/stuck_report.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

static mpelog_file *take_snapshot(struct request *request) {
    struct recovery recovery;
    mpelog_file *log = recovery_find(&recovery, request, true)
                           ? recovery_snapshot(&recovery, &request->error)
                           : NULL;
    recovery_free(&recovery);
    return log;
}

static bool names_spools(const struct request *request) {
    struct stat status;
    return request->operands.count > 1 || stat(request->path, &status) != 0 ||
           S_ISDIR(status.st_mode);
}

static mpelog_file *open_run(struct request *request) {
    return names_spools(request) ? take_snapshot(request) : open_input(request);
}

static void report(const struct request *request, const struct deadlock_analysis *analysis) {
    struct deadlock_verdict verdict;
    bool is_judged = deadlock_verdict_of(&verdict, analysis);
    if (is_judged && request->given[OPTION_JSON])
        write_stuck_json(analysis, &verdict);
    else if (is_judged)
        write_stuck_text(&verdict, request->given[OPTION_ALL]);
    deadlock_verdict_free(&verdict);
}

/* False if it has reported nothing, because a later look will say more. */
static bool look(struct request *request, bool is_last_look) {
    mpelog_file *log = open_run(request);
    if (!log)
        return true;
    struct deadlock_analysis analysis;
    bool is_read = deadlock_analyze(&analysis, log, &request->error);
    bool is_too_early = is_read && wants_later_look(&analysis) && !is_last_look;
    if (is_read && !is_too_early)
        report(request, &analysis);
    deadlock_analysis_free(&analysis);
    mpelog_close(log);
    return !is_too_early;
}

static void stuck(struct request *request) {
    if (!look(request, !names_spools(request))) {
        nanosleep(&(struct timespec){.tv_nsec = SETTLED_WAIT_NS}, NULL);
        look(request, true);
    }
}

const struct command stuck_command = {
    .name = "stuck",
    .operands = "DIR...",
    .summary = "show where a hung or dead job's ranks are, and for whom they wait",
    .description =
        "Shows the call that each rank is in, for how long, and for whom it waits. It names "
        "deadlocks,\n"
        "collectives that do not match, and sends that nearly fit a waiting receive. The job may\n"
        "still be running. In place of its spool directories, a log merged from them will do.",
    .options = OPTION_BIT(OPTION_RUN) | OPTION_BIT(OPTION_ALL) | OPTION_BIT(OPTION_JSON),
    .use_operands = stuck};
