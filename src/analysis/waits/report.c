/* The lists and sums of the report. */
#include "analysis/waits/report.h"

#include "analysis/lacks_json.h"

#include <math.h>
#include <stdlib.h>

typedef json_t *(*key_value)(struct report *report, uint64_t key);

static json_t *value_of_rank(struct report *report, uint64_t key) {
    (void)report;
    return json_integer((json_int_t)key);
}

static json_t *value_of_region(struct report *report, uint64_t key) {
    return report_region(report, (uint32_t)key);
}

static json_t *value_of_call(struct report *report, uint64_t key) {
    return report_call(report, (uint32_t)key);
}

static json_t *value_of_pattern(struct report *report, uint64_t key) {
    return report_text(report, pattern_words[key]);
}

/* Frees the amounts. */
static json_t *list_amounts(struct report *report, amounts *rows, const char *label,
                            key_value value_of, double whole_ns) {
    amounts_sort(rows);
    json_t *list = json_array();
    for (size_t at = 0; at < rows->count; at++) {
        const struct amount *row = &rows->items[at];
        report_append(report, list,
                      json_pack("{sosIso}", label, value_of(report, row->key), "ns",
                                (json_int_t)row->ns, "share",
                                report_ratio((double)row->ns, whole_ns)));
    }
    free(rows->items);
    return list;
}

static json_t *report_patterns(struct report *report) {
    int64_t sums[PATTERNS] = {0};
    size_t position = 0;
    uint64_t key;
    for (const struct wait_sum *sum; (sum = map_next(&report->study->waits, &position, &key));)
        add_time(&sums[key >> 2 * RANK_BITS], sum->ns);
    amounts rows = {0};
    for (uint64_t pattern = 0; pattern < PATTERNS; pattern++)
        amounts_add(report, &rows, pattern, sums[pattern]);
    return list_amounts(report, &rows, "pattern", value_of_pattern, report->base_ns);
}

static json_t *report_waits(struct report *report) {
    const struct map *waits = &report->study->waits;
    amounts rows = {0};
    size_t position = 0;
    uint64_t key;
    for (const struct wait_sum *sum; (sum = map_next(waits, &position, &key));)
        amounts_add(report, &rows, key, sum->ns);
    amounts_sort(&rows);
    json_t *list = json_array();
    for (size_t at = 0; at < rows.count; at++) {
        key = rows.items[at].key;
        const struct wait_sum *sum = map_find(waits, key);
        report_append(
            report, list,
            json_pack("{sssisosIsI}", "pattern", pattern_words[key >> 2 * RANK_BITS], "rank",
                      key_rank(key >> RANK_BITS), "caused_by",
                      key_rank(key) == POOLED_RANKS ? json_null() : json_integer(key_rank(key)),
                      "ns", (json_int_t)sum->ns, "count", (json_int_t)sum->count));
    }
    free(rows.items);
    return list;
}

static json_t *report_root_causes(struct report *report) {
    const struct study *study = report->study;
    amounts rows = {0};
    for (size_t at = 0; at < study->strands.count; at++)
        amounts_add(report, &rows, (uint64_t)study->strands.items[at]->rank,
                    study->strands.items[at]->caused_ns);
    return list_amounts(report, &rows, "rank", value_of_rank, report->base_ns);
}

static json_t *report_path(struct report *report) {
    const struct study *study = report->study;
    const struct critical_path *path = &study->path;
    amounts ranks = {0}, calls = {0}, regions = {0};
    for (size_t region = 0; region < path->region_count; region++)
        amounts_add(report, &regions, region, path->region_ns[region]);
    amounts_keep_regions(report, &regions);
    for (size_t at = 0; at < study->strands.count; at++)
        amounts_add(report, &ranks, (uint64_t)study->strands.items[at]->rank,
                    study->strands.items[at]->path_ns);
    amounts_add(report, &calls, UINT32_MAX, path->outside_ns);
    for (uint32_t name = 0; name < study->name_count; name++)
        amounts_add(report, &calls, name, path->call_ns[name]);
    json_t *segments = json_array();
    for (size_t at = 0; at < path->segments.count; at++) {
        const struct segment *segment = &path->segments.items[at];
        report_append(report, segments,
                      json_pack("{sisIsIsI}", "rank", segment->strand->rank, "thread",
                                (json_int_t)segment->strand->thread, "start_ns",
                                (json_int_t)segment->start_ns, "end_ns",
                                (json_int_t)segment->end_ns));
    }
    int64_t ns = path->end_ns - path->start_ns;
    return json_pack("{sIsosososbso}", "ns", (json_int_t)ns, "by_rank",
                     list_amounts(report, &ranks, "rank", value_of_rank, (double)ns), "by_region",
                     list_amounts(report, &regions, "region", value_of_region, (double)ns),
                     "by_call", list_amounts(report, &calls, "call", value_of_call, (double)ns),
                     "segments_are_exact", path->segments_are_exact, "segments", segments);
}

static json_t *report_sizes(struct report *report) {
    json_t *list = json_array();
    for (unsigned bits = 0; bits < COUNT_OF(report->study->sizes); bits++) {
        const struct size_class *class = &report->study->sizes[bits];
        uint64_t beyond = UINT64_C(1) << bits;
        if (class->messages > 0)
            report_append(report, list,
                          json_pack("{sIsIsIsI}", "least_bytes", (json_int_t)(beyond / 2),
                                    "most_bytes", (json_int_t)(beyond - 1), "messages",
                                    (json_int_t) class->messages, "bytes",
                                    (json_int_t) class->bytes));
    }
    return list;
}

static json_t *report_what_if(const struct report *report) {
    const struct study *study = report->study;
    int64_t changed_ns = rounded_ns(study->changed_ns - (double)study->from_ns);
    return json_pack(
        "{soso}", "instant_network_ns",
        report->withheld & OF_REPLAY ? json_null() : json_integer(study->ideal_ns - study->from_ns),
        "changed_ns", study->request->change_count ? json_integer(changed_ns) : json_null());
}

/* What another tracer cost is not known. */
static json_t *report_tracer(const struct report *report) {
    bool is_known = !report->study->doubts.is_imported;
    return json_pack("{sososI}", "ns", is_known ? json_integer(report->tracer_ns) : json_null(),
                     "share",
                     report_ratio((double)report->tracer_ns, is_known ? report->base_ns : 0),
                     "flush_ns", (json_int_t)report->flush_ns);
}

static void take_measure(struct report *report) {
    const struct study *study = report->study;
    double calls_ns = 0;
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at];
        report->ranks += counts_as_rank(strand);
        if (!counts_as_rank(strand->main))
            continue;
        if (strand == strand->main) {
            calls_ns += strand->tracing_ns;
            add_time(&report->flush_ns, strand->own_ns[FLUSH_COLUMN]);
        }
        if (strand == strand->main->speaker)
            report->base_ns += (double)(study->until_ns - study->from_ns);
        else if (strand->communicates)
            report->base_ns += (double)(clipped(study, strand->now.at_ns) - strand->born_ns);
    }
    if (!study->doubts.is_imported)
        report->tracer_ns = rounded_ns(fmin((double)report->flush_ns + calls_ns, report->base_ns));
}

static json_t *report_no_findings(const struct report *report, const json_t *findings) {
    if (json_array_size(findings) > 0)
        return json_null();
    return json_string(report->is_partial ? "Nothing stands out in what the log shows, but it "
                                            "does not show everything; see the notes."
                                          : "No findings: no loss in MPI stands out.");
}

static json_t *report_polling(const struct report *report) {
    const struct study *study = report->study;
    return json_pack("{sIsIsosI}", "calls", (json_int_t)study->polls, "ns",
                     (json_int_t)study->polling.loss.ns, "share",
                     report_ratio((double)study->polling.loss.ns, report->base_ns), "between_ns",
                     (json_int_t)study->doubts.between_polls_ns);
}

json_t *report_study(struct study *study) {
    struct report report = {.study = study, .symbols = symbols_open(study->log, study->error)};
    if (!report.symbols) {
        fail_memory(study->error);
        return NULL;
    }
    report.notes = json_array();
    take_measure(&report);
    note_doubts(&report);
    json_t *efficiency = report_efficiency(&report), *path = report_path(&report);
    json_t *findings =
        report_findings(&report, json_real_value(json_object_get(efficiency, "load_balance")));
    note_lists(&report);
    json_t *whole = json_pack(
        "{sIsIsIsi sososososo sosososososososo so}", "from_ns", (json_int_t)study->from_ns,
        "until_ns", (json_int_t)study->until_ns, "run_ns",
        (json_int_t)(study->until_ns - study->from_ns), "ranks", report.ranks, "lacks",
        lacks_as_json(&study->lacks), "notes", report.notes, "caveats", report_caveats(&report),
        "findings", findings, "no_findings", report_no_findings(&report, findings), "efficiency",
        efficiency, "patterns", report_patterns(&report), "waits", report_waits(&report),
        "root_causes", report_root_causes(&report), "message_sizes", report_sizes(&report),
        "polling", report_polling(&report), "tracer", report_tracer(&report), "what_if",
        report_what_if(&report), "critical_path", path);
    if (!whole || report.room.failed)
        fail_memory(study->error);
    symbols_close(report.symbols);
    bytes_free(&report.room);
    free(report.caveats.items);
    return whole;
}
