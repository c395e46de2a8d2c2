#include "analysis/profile/regression.h"

static void judge_time(const char *what, double before, double after, double limit,
                       struct error *verdict) {
    /* The margin keeps a change of exactly the limit from failing by a rounding. */
    if (after - before > before * limit * (1 + 1e-12))
        fail(verdict, "%.200s went from %s to %s, which is over %g%%", what,
             mean_time_label(before).text, mean_time_label(after).text, 100 * limit);
}

/* A check that has nothing to go by must not pass. */
static void judge_logs(const struct comparison *comparison, const struct regression_check *check,
                       struct error *verdict) {
    bool is_by_name = check->is_by_name;
    for (int side = 0; side < SIDES; side++) {
        const struct compared_run *run = &comparison->runs[side];
        const char *fault =
            run->is_cut_short ? "is cut short"
            : has_lost_records(run) || (is_by_name && lacks_has(&run->lacks, LACK_DEEP_STATES))
                ? "lacks records"
            : is_by_name && run->ranks == 0 ? "has none of these ranks"
                                            : NULL;
        if (fault)
            fail(verdict, "%s %s, so the check fails", check->paths[side], fault);
    }
    if (!comparison->is_like_for_like || (!is_by_name && !has_comparable_run_times(comparison)))
        fail(verdict, "one log leaves out calls that the other has, so the check fails");
}

static void judge_change(const struct change *change, double limit, struct error *verdict) {
    judge_time(change->name, change->measures[BEFORE][MEASURE_INCLUSIVE],
               change->measures[AFTER][MEASURE_INCLUSIVE], limit, verdict);
}

void check_regression(const struct comparison *comparison, const struct regression_check *check,
                      struct error *verdict) {
    double limit = check->limit;
    const struct compared_run *runs = comparison->runs;
    judge_logs(comparison, check, verdict);
    if (!check->is_by_name) {
        judge_time("the run time", (double)runs[BEFORE].working_ns, (double)runs[AFTER].working_ns,
                   limit, verdict);
        return;
    }
    if (check->takes_outside)
        judge_change(&comparison->outside, limit, verdict);
    else if (comparison->changes.count == 0)
        fail(verdict, "no state matches --name, so the check fails");
    for (size_t at = 0; at < comparison->changes.count; at++)
        judge_change(&comparison->changes.items[at], limit, verdict);
}
