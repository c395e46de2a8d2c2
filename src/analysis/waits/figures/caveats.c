#include "analysis/waits/figures/caveats.h"

#include "base/units.h"

/* A presumption is mentioned from this share of a figure. */
static const double NOTABLE_PRESUMPTION = 0.02;

static const char *const presumptions[PRESUMPTIONS] = {
    [PRESUMED_HOLD] = "that a collective which ended soon after a member came was held for it",
    [PRESUMED_STALL] = "that a call which ended soon after a partner was back in MPI needed that",
    [PRESUMED_TARGET] = "that polls were for what the next call completed",
    [PRESUMED_GAPS] = "that a tight loop does no work between its polls",
    [PRESUMED_RETURN] = "that no exception or jump left a failed call early"};

void add_caveat(struct caveats *caveats, unsigned figures, const char *text) {
    for (size_t at = 0; at < caveats->list.count; at++)
        if (strcmp(caveats->list.items[at].text, text) == 0) {
            caveats->list.items[at].figures |= figures;
            return;
        }
    if (!ARRAY_PUSH(caveats->list, ((struct caveat){figures, text})))
        fail_memory(caveats->texts->error);
}

void list_caveats(const struct caveats *caveats, unsigned figures, text_list *list) {
    for (size_t at = 0; at < caveats->list.count; at++)
        if (caveats->list.items[at].figures & figures)
            texts_append(caveats->texts, list, caveats->list.items[at].text);
}

void list_presumptions(struct texts *texts, const struct presumed *presumed, double whole_ns,
                       text_list *list) {
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        if ((double)presumed->ns[kind] > NOTABLE_PRESUMPTION * whole_ns)
            texts_append(texts, list,
                         texts_format(texts, "for %s it is presumed %s",
                                      duration_label(presumed->ns[kind]).text, presumptions[kind]));
}

/* Presumed waits shape the path and the replay. Only presumed time in MPI moves the efficiency. */
void report_caveats(struct wait_report *report, const struct caveats *caveats,
                    const struct measurements *measured) {
    struct texts *texts = &report->texts;
    text_list *lists = report->caveats;
    for (int figure = 0; figure < SHOWN_FIGURES; figure++)
        list_caveats(caveats, 1U << figure, &lists[figure]);
    const struct call_time *polling = &measured->calls.polling;
    struct presumed waits = {0}, calls = polling->presumed;
    double waited_ns = 0, total_ns = measured->run.total_ns;
    for (size_t at = 0; at < measured->waits.groups.count; at++) {
        presumed_add(&waits, &measured->waits.groups.items[at].presumed);
        waited_ns += (double)measured->waits.groups.items[at].ns;
    }
    for (uint32_t name = 0; name < measured->trace->name_count; name++)
        presumed_add(&calls, &measured->calls.by_name[name].presumed);
    list_presumptions(texts, &waits, waited_ns, &lists[FIGURE_WAITS]);
    list_presumptions(texts, &polling->presumed, (double)polling->ns, &lists[FIGURE_POLLING]);
    if (!(caveats->withheld & OF_EFFICIENCY))
        list_presumptions(texts, &calls, total_ns, &lists[FIGURE_EFFICIENCY]);
    waits.ns[PRESUMED_GAPS] = calls.ns[PRESUMED_GAPS];
    waits.ns[PRESUMED_RETURN] = calls.ns[PRESUMED_RETURN];
    list_presumptions(texts, &waits, total_ns, &lists[FIGURE_PATH]);
    list_presumptions(texts, &waits, total_ns, &lists[FIGURE_REPLAY]);
}
