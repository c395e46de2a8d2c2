/* Ties each doubt to the figures that it touches, so that they say so where they are shown. */
#include "analysis/waits/report.h"

#include "base/units.h"

#include <stdarg.h>
#include <stdio.h>

/* A presumption is mentioned from this share of a figure. */
static const double NOTABLE_PRESUMPTION = 0.02;

static const struct {
    const char *key;
    unsigned figure;
} keys[] = {{"efficiency", OF_EFFICIENCY}, {"replay", OF_REPLAY},       {"waits", OF_WAITS},
            {"critical_path", OF_PATH},    {"message_sizes", OF_SIZES}, {"polling", OF_POLLING},
            {"tracer", OF_TRACER}};

static const char *const presumptions[PRESUMPTIONS] = {
    [PRESUMED_HOLD] = "that a collective which ended soon after a member came was held for it",
    [PRESUMED_STALL] = "that a call which ended soon after a partner was back in MPI needed that",
    [PRESUMED_TARGET] = "that polls were for what the next call completed",
    [PRESUMED_GAPS] = "that a tight loop does no work between its polls",
    [PRESUMED_RETURN] = "that no exception or jump left a failed call early"};

void add_caveat(struct report *report, unsigned figures, const char *text) {
    for (size_t at = 0; at < report->caveats.count; at++)
        if (strcmp(report->caveats.items[at].text, text) == 0) {
            report->caveats.items[at].figures |= figures;
            return;
        }
    if (!ARRAY_PUSH(report->caveats, ((struct caveat){figures, text})))
        fail_memory(report->study->error);
}

void add_note(struct report *report, const char *format, ...) {
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    report_append(report, report->notes, report_text(report, text));
}

json_t *caveats_on(struct report *report, unsigned figures) {
    json_t *list = json_array();
    for (size_t at = 0; at < report->caveats.count; at++)
        if (report->caveats.items[at].figures & figures)
            report_append(report, list, json_string(report->caveats.items[at].text));
    return list;
}

void add_presumptions(struct report *report, json_t *caveats, const struct presumed *presumed,
                      double whole_ns) {
    for (int kind = 0; kind < PRESUMPTIONS; kind++)
        if ((double)presumed->ns[kind] > NOTABLE_PRESUMPTION * whole_ns)
            report_append(report, caveats,
                          json_sprintf("for %s it is presumed %s",
                                       duration_label(presumed->ns[kind]).text,
                                       presumptions[kind]));
}

/* Presumed waits shape the path and the replay. Only presumed time in MPI moves the efficiency. */
static void add_sums_of_presumptions(struct report *report, json_t *caveats, unsigned figure) {
    const struct study *study = report->study;
    struct presumed waits = {0}, calls = study->polling.loss.presumed;
    double waited_ns = 0;
    for (size_t at = 0; at < study->losses.count; at++) {
        presumed_add(&waits, &study->losses.items[at].presumed);
        waited_ns += (double)study->losses.items[at].ns;
    }
    for (uint32_t name = 0; name < study->name_count; name++)
        presumed_add(&calls, &study->own_times[name].loss.presumed);
    if (figure == OF_WAITS)
        add_presumptions(report, caveats, &waits, waited_ns);
    if (figure == OF_POLLING)
        add_presumptions(report, caveats, &study->polling.loss.presumed,
                         (double)study->polling.loss.ns);
    if (figure == OF_EFFICIENCY && !(report->withheld & OF_EFFICIENCY))
        add_presumptions(report, caveats, &calls, report->base_ns);
    if (figure & (OF_PATH | OF_REPLAY)) {
        waits.ns[PRESUMED_GAPS] = calls.ns[PRESUMED_GAPS];
        waits.ns[PRESUMED_RETURN] = calls.ns[PRESUMED_RETURN];
        add_presumptions(report, caveats, &waits, report->base_ns);
    }
}

json_t *report_caveats(struct report *report) {
    json_t *all = json_object();
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        json_t *caveats = caveats_on(report, keys[at].figure);
        add_sums_of_presumptions(report, caveats, keys[at].figure);
        if (json_object_set_new(all, keys[at].key, caveats) != 0)
            fail_memory(report->study->error);
    }
    return all;
}
