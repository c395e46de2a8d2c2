/* The small pieces of which the report is made. */
#include "analysis/waits/report.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

const char *const pattern_words[PATTERNS] = {
    [LATE_SENDER] = "late_sender",          [LATE_RECEIVER] = "late_receiver",
    [WRONG_ORDER] = "wrong_order",          [WAIT_AT_COLLECTIVE] = "wait_at_collective",
    [LATE_BROADCAST] = "late_broadcast",    [EARLY_REDUCE] = "early_reduce",
    [WAIT_AT_FENCE] = "wait_at_fence",      [WAIT_AT_IO] = "wait_at_io",
    [WAIT_AT_FINALIZE] = "wait_at_finalize"};

json_t *report_text(struct report *report, const char *text) {
    return text ? json_string(text_as_utf8(&report->room, text)) : json_null();
}

json_t *report_region(struct report *report, uint32_t region) {
    return report_text(report, regions_name(&report->study->regions, region));
}

json_t *report_call(struct report *report, uint32_t name) {
    const mpelog_name *row = mpelog_name_at(report->study->log, name);
    return report_text(report, row ? row->text : NULL);
}

json_t *report_ratio(double part, double whole) {
    return whole > 0 ? json_real(part / whole) : json_null();
}

void report_append(struct report *report, json_t *list, json_t *value) {
    if (json_array_append_new(list, value) != 0)
        fail_memory(report->study->error);
}

void amounts_add(struct report *report, amounts *list, uint64_t key, int64_t ns) {
    if (ns > 0 && !ARRAY_PUSH(*list, ((struct amount){key, ns})))
        fail_memory(report->study->error);
}

amounts amounts_from(struct report *report, struct map *sums) {
    amounts list = {0};
    size_t position = 0;
    uint64_t key;
    for (const int64_t *ns; (ns = map_next(sums, &position, &key));)
        amounts_add(report, &list, key, *ns);
    map_free(sums);
    return list;
}

int64_t rounded_ns(double ns) {
    return llround(fmin(ns, (double)LIMIT_TIME_NS));
}

static int largest_first(const void *left, const void *right) {
    const struct amount *first = left, *second = right;
    return first->ns != second->ns ? THREE_WAY(second->ns, first->ns)
                                   : THREE_WAY(first->key, second->key);
}

void amounts_sort(amounts *list) {
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, largest_first);
}

void amounts_keep_regions(struct report *report, amounts *list) {
    amounts_sort(list);
    if (list->count > LISTED_REGIONS) {
        list->count = LISTED_REGIONS;
        report->omits_regions = true;
    }
}
