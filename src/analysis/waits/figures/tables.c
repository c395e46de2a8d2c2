#include "analysis/waits/figures/tables.h"

#include <stdlib.h>

enum row_key { BY_RANK, BY_PATTERN, BY_REGION, BY_CALL };

void keep_longest_regions(struct wait_report *report, keyed_times *regions) {
    times_sort(regions);
    if (regions->count > LISTED_REGIONS) {
        regions->count = LISTED_REGIONS;
        report->omits_regions = true;
    }
}

/* Frees the times. */
static time_rows make_rows(struct wait_report *report, const struct trace *trace,
                           keyed_times *times, enum row_key key, double whole_ns) {
    times_sort(times);
    time_rows rows = {0};
    for (size_t at = 0; at < times->count; at++) {
        uint32_t id = (uint32_t)times->items[at].key;
        int64_t ns = times->items[at].ns;
        const char *name = key == BY_PATTERN  ? pattern_word(id)
                           : key == BY_REGION ? regions_name(&trace->regions, id)
                           : key == BY_CALL   ? trace_name(trace, id)
                                              : NULL;
        struct time_row row = {id, texts_keep(&report->texts, name), ns,
                               share_of((double)ns, whole_ns)};
        if (!ARRAY_PUSH(rows, row))
            fail_memory(trace->error);
    }
    free(times->items);
    return rows;
}

/* `ns` is by the index of a main timeline. */
static time_rows rows_by_rank(struct wait_report *report, const struct timelines *timelines,
                              const int64_t *ns, double whole_ns) {
    keyed_times ranks = {0};
    for (size_t at = 0; at < timelines->main_count; at++)
        times_add(&ranks, (uint64_t)timelines->all.items[at]->rank, ns[at],
                  timelines->trace->error);
    return make_rows(report, timelines->trace, &ranks, BY_RANK, whole_ns);
}

static void report_waits(struct wait_report *report, const struct measurements *measured) {
    const struct trace *trace = measured->trace;
    const struct wait_totals *totals = &measured->waits;
    int64_t pattern_ns[PATTERNS] = {0};
    keyed_times pairs = {0}, patterns = {0};
    size_t position = 0;
    uint64_t key;
    for (const struct pair_total *pair; (pair = map_next(&totals->pairs, &position, &key));) {
        add_time(&pattern_ns[pair->pattern], pair->ns);
        times_add(&pairs, key, pair->ns, trace->error);
    }
    times_sort(&pairs);
    for (size_t at = 0; at < pairs.count; at++) {
        const struct pair_total *pair = map_find(&totals->pairs, pairs.items[at].key);
        struct wait_row row = {pair->pattern, pair->rank,
                               pair->partner == POOLED_RANKS ? -1 : pair->partner, pair->ns,
                               pair->count};
        if (!ARRAY_PUSH(report->waits, row))
            fail_memory(trace->error);
    }
    free(pairs.items);
    report->pools_waits = totals->has_pooled_pairs;
    for (uint64_t pattern = 0; pattern < PATTERNS; pattern++)
        times_add(&patterns, pattern, pattern_ns[pattern], trace->error);
    report->patterns = make_rows(report, trace, &patterns, BY_PATTERN, measured->run.total_ns);
    report->root_causes =
        rows_by_rank(report, &measured->timelines, totals->caused_ns, measured->run.total_ns);
}

static void report_path(struct wait_report *report, const struct timelines *timelines,
                        const struct critical_path *path) {
    const struct trace *trace = timelines->trace;
    keyed_times calls = {0}, regions = {0};
    for (size_t region = 0; region < path->region_count; region++)
        times_add(&regions, region, path->region_ns[region], trace->error);
    keep_longest_regions(report, &regions);
    times_add(&calls, NO_CALL, path->outside_ns, trace->error);
    for (uint32_t name = 0; name < trace->name_count; name++)
        times_add(&calls, name, path->call_ns[name], trace->error);
    report->path.ns = path->end_ns - path->start_ns;
    report->path.by_rank = rows_by_rank(report, timelines, path->rank_ns, (double)report->path.ns);
    report->path.by_region = make_rows(report, trace, &regions, BY_REGION, (double)report->path.ns);
    report->path.by_call = make_rows(report, trace, &calls, BY_CALL, (double)report->path.ns);
    report->path.segments_are_exact = path->segments_are_exact;
    for (size_t at = 0; at < path->segments.count; at++) {
        const struct path_segment *segment = &path->segments.items[at];
        struct thread_interval row = {segment->timeline->rank, segment->timeline->thread,
                                      segment->start_ns, segment->end_ns};
        if (!ARRAY_PUSH(report->path.segments, row))
            fail_memory(trace->error);
    }
}

static void report_sizes(struct wait_report *report, const struct measurements *measured) {
    for (unsigned bits = 0; bits < SIZE_CLASSES; bits++) {
        const struct size_class *class = &measured->sizes[bits];
        uint64_t beyond = UINT64_C(1) << bits;
        struct size_row row = {beyond / 2, beyond - 1, class->messages, class->bytes};
        if (row.messages > 0 && !ARRAY_PUSH(report->message_sizes, row))
            fail_memory(measured->trace->error);
    }
}

void report_tables(struct wait_report *report, const struct measurements *measured,
                   const struct critical_path *path, unsigned withheld) {
    const struct run *run = &measured->run;
    report->from_ns = run->from_ns;
    report->until_ns = run->until_ns;
    report->ranks = run->ranks;
    report_waits(report, measured);
    report_path(report, &measured->timelines, path);
    report_sizes(report, measured);
    report->polling.calls = measured->calls.polls;
    report->polling.ns = measured->calls.polling.ns;
    report->polling.share = share_of((double)report->polling.ns, run->total_ns);
    report->polling.between_ns = measured->missed.between_polls_ns;
    report->tracer.is_known = !measured->timelines.is_imported;
    report->tracer.ns = run->tracer_ns;
    report->tracer.share =
        report->tracer.is_known ? share_of((double)run->tracer_ns, run->total_ns) : NAN;
    report->tracer.flush_ns = run->flush_ns;
    report->instant_network =
        (struct prediction){!(withheld & OF_REPLAY), run->ideal_until_ns - run->from_ns};
    report->changed = (struct prediction){measured->trace->request->change_count > 0,
                                          rounded_ns(run->changed_until_ns - (double)run->from_ns)};
}
