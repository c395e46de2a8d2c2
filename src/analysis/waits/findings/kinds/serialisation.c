/* Waits that neither an even load nor an instant network would remove: the ranks work in turn, or
 * another one is late each time. */
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/findings/unexplained.h"
#include "analysis/waits/stretches/functions.h"
#include "analysis/waits/stretches/processors.h"
#include "base/units.h"

/* The work that others wait for: between a call that waits and a send, which passes the turn on. */
static struct code code_of_turns(const struct evidence *evidence) {
    const struct stretches *stretches = evidence->stretches;
    const struct trace *trace = evidence->trace;
    struct function_times functions = {.stretches = stretches};
    for (size_t index = 0; index < stretches->threads.count; index++) {
        const struct thread_stretches *thread = stretches->threads.items[index];
        for (size_t at = 0; at < thread->rows.count; at++) {
            const struct stretch *row = &thread->rows.items[at];
            if (row->from.call != NO_CALL && row->to.call != NO_CALL &&
                trace->roles[row->from.call].ends_polling &&
                mpelog_name_at(trace->log, row->to.call)->family == MPELOG_FAMILY_SEND)
                function_times_add(&functions, row->sides[OUTSIDE_MPI].samples, 1);
        }
    }
    struct function_time top = function_times_top(&functions);
    function_times_free(&functions);
    return is_share_of_run(evidence->run, top.ns * evidence->run->ranks, NOTABLE_JITTER / 2)
               ? top.code
               : (struct code){0};
}

static void describe(struct finding *finding, const struct evidence *evidence) {
    const struct efficiency *efficiency = evidence->efficiency;
    struct code turns = code_of_turns(evidence);
    finding->cause_kind = "serialisation";
    finding->code =
        turns.label ? turns : code_of_call(evidence->stretches->code, finding->place.site);
    finding->cause = texts_format(
        finding->texts,
        "The ranks do not work at the same time: even the busiest waits for others during %s%s%s.",
        duration_label(rounded_ns((double)efficiency->ns * efficiency->transfer *
                                  (1 - efficiency->serialisation)))
            .text,
        turns.label ? ". Most work between a receive and the next send is in " : "",
        turns.label ? turns.label : "");
    finding->advice = "If they take turns, send as soon as the data is ready, in smaller pieces, "
                      "and receive only when it is needed. If another one is late each time, "
                      "synchronize less often.";
    finding->figures |= OF_REPLAY;
    finding_add_figure(finding, "waits_ns", (double)finding->ns);
    finding_add_figure(finding, "serialisation", efficiency->serialisation);
    finding_add_figure(finding, "load_balance", efficiency->load_balance);
}

void find_serialisation(const struct evidence *evidence, struct ranking *ranking) {
    const struct efficiency *efficiency = evidence->efficiency;
    struct unexplained *left = ranking->unexplained;
    double share = efficiency->transfer * (1 - efficiency->serialisation), left_ns = 0;
    for (size_t at = 0; at < left->waits.count; at++)
        left_ns += (double)left->waits.items[at].ns;
    /* Ranks that share a processor take turns too. */
    if (!had_processors(evidence->stretches) || !(share >= NOTABLE_JITTER) ||
        2 * share * evidence->run->total_ns < left_ns ||
        !is_share_of_run(evidence->run, left_ns, NOTABLE_JITTER))
        return;
    struct finding *finding = offer_finding(ranking, rounded_ns(left_ns), NOTABLE);
    if (finding) {
        finding_describe_waits(finding, evidence, &left->waits);
        describe(finding, evidence);
    }
    unexplained_take_waits(left, evidence, &left->waits);
}
