#include "analysis/waits/iterations/difference.h"

#include "model/rules.h"

static const double CLEARLY_MORE = 1.25;
/* A few more ranks than one make the samples surer, and all would take much memory. */
enum { POOLED_RANKS_AT_MOST = 16 };

struct extra_samples {
    const struct timeline *timeline;
    uint64_t stack;
    double ns;
    uint32_t count;
};

static void add_pass(struct difference *difference, const struct timeline *timeline,
                     const struct pass *pass, const struct period *period) {
    int64_t from_ns = pass->from_ns,
            until_ns = pass->call.is_folded ? pass->call.end_ns : pass->call.start_ns;
    int64_t part_ns = time_min(until_ns, period->until_ns) - time_max(from_ns, period->from_ns);
    if (part_ns <= 0)
        return;
    const struct thread_stretches *thread = difference->stretches->threads.items[timeline->index];
    const struct stretch *row = stretch_of(thread, stretch_key(pass->from, pass->to));
    if (!row && !(row = stretch_of(thread, OTHER_STRETCHES)))
        return;
    struct extra_work *extra = map_insert(&difference->rows, (uintptr_t)row);
    if (!extra) {
        fail_memory(difference->stretches->trace->error);
        return;
    }
    double ns = period->weight * (double)time_share(pass->work_ns, part_ns, until_ns - from_ns);
    *extra = (struct extra_work){thread, row, extra->ns + ns};
    difference->thread_ns[timeline->index] += ns;
}

static void add_sample(struct difference *difference, const struct timeline *timeline,
                       const struct pass *pass, const mpelog_record *record,
                       const struct period *period) {
    int64_t at_ns = record->start_ns;
    if (at_ns < period->from_ns || at_ns >= period->until_ns || record->value <= 0 ||
        (at_ns < pass->call.end_ns && !pass->call.is_folded) ||
        code_of_stack(difference->stretches->code, record->site).owner >= OWNER_MPI)
        return;
    struct extra_samples *extra =
        map_insert(&difference->samples, hash_word(record->site, timeline->index));
    if (!extra) {
        fail_memory(difference->stretches->trace->error);
        return;
    }
    *extra = (struct extra_samples){timeline, record->site,
                                    extra->ns + period->sample_weight * (double)record->value,
                                    extra->count + (period->sample_weight != 0)};
    if (timeline == difference->sampled && !difference->middle_stack && period->sample_weight > 0 &&
        at_ns - period->from_ns >= period->until_ns - at_ns)
        difference->middle_stack = record->site;
}

/* NULL for a thread that does not stand for its rank. */
static const struct timeline *timeline_of(const struct difference *difference,
                                          const mpelog_record *record) {
    const struct timeline *main = timelines_main(difference->stretches->timelines, record->rank);
    return main && main->representative->thread == record->thread ? main->representative : NULL;
}

/* A stretch is known by the calls around it, which may lie outside the period. */
static void read_period(struct difference *difference, const struct period *period, bool is_first,
                        struct pass *passes) {
    const struct trace *trace = difference->stretches->trace;
    int64_t margin_ns = (period->until_ns - period->from_ns) / 2;
    mpelog_query *query = mpelog_query_open(trace->log);
    mpelog_query_window(query, period->from_ns - margin_ns, period->until_ns + margin_ns);
    mpelog_query_kinds(query, 1 << MPELOG_STATE | 1 << MPELOG_EVENT);
    uint64_t count = 0;
    for (const mpelog_record *record; (record = mpelog_query_next(query));) {
        if (++count % RECORDS_BETWEEN_REPORTS == 0 && !trace_goes_on(trace, 1))
            break;
        const struct timeline *timeline = timeline_of(difference, record);
        if (!timeline)
            continue;
        struct pass *pass = &passes[timeline->main->index];
        if (is_sample(record) &&
            (timeline == difference->sampled || timeline->main->index < POOLED_RANKS_AT_MOST))
            add_sample(difference, timeline, pass, record, period);
        if (record->kind != MPELOG_STATE || !pass_take(pass, trace, record))
            continue;
        add_pass(difference, timeline, pass, period);
        if (is_first && timeline == difference->sampled && pass->call.start_ns > period->from_ns &&
            pass->from_ns < period->until_ns && pass->work_ns > difference->longest.work_ns)
            difference->longest = *pass;
    }
    mpelog_query_close(query);
}

static bool is_pooled(const struct difference *difference, const struct timeline *timeline) {
    return timeline == difference->sampled ||
           (timeline->main->index < POOLED_RANKS_AT_MOST &&
            timeline == timeline->main->representative &&
            CLEARLY_MORE * difference->thread_ns[timeline->index] >
                fmax(difference->thread_ns[difference->sampled->index], 0));
}

static void add_up_functions(struct difference *difference) {
    double threads = 0;
    for (size_t at = 0; at < difference->stretches->threads.count; at++)
        threads += is_pooled(difference, difference->stretches->threads.items[at]->timeline);
    FOR_EACH_VALUE(const struct extra_samples, extra, &difference->samples) {
        struct sample_sum sum = {.stack = extra->stack, .ns = 1, .count = extra->count};
        if (is_pooled(difference, extra->timeline))
            function_times_add(&difference->functions, (struct sample_list){&sum, 1},
                               extra->ns / threads);
    }
}

bool compare_periods(struct difference *difference, const struct stretches *stretches,
                     const struct timeline *sampled, const struct period *periods, size_t count) {
    *difference = (struct difference){.stretches = stretches,
                                      .sampled = sampled,
                                      .rows = MAP_OF(struct extra_work),
                                      .samples = MAP_OF(struct extra_samples),
                                      .thread_ns = calloc(stretches->threads.count, sizeof(double)),
                                      .functions = {.stretches = stretches}};
    for (size_t at = 0; at < count; at++) {
        struct pass *passes = calloc(stretches->timelines->main_count, sizeof *passes);
        if (passes && difference->thread_ns)
            read_period(difference, &periods[at], at == 0, passes);
        else
            fail_memory(stretches->trace->error);
        free(passes);
    }
    if (difference->thread_ns)
        add_up_functions(difference);
    return trace_goes_on(stretches->trace, 1);
}

void difference_free(struct difference *difference) {
    map_free(&difference->rows);
    map_free(&difference->samples);
    free(difference->thread_ns);
    function_times_free(&difference->functions);
}

const struct timeline *difference_worst_thread(const struct difference *difference) {
    const struct timeline *worst = difference->sampled;
    double most_ns = CLEARLY_MORE * fmax(difference->thread_ns[worst->index], 0);
    for (size_t at = 0; at < difference->stretches->threads.count; at++)
        if (difference->thread_ns[at] > most_ns) {
            most_ns = difference->thread_ns[at];
            worst = difference->stretches->threads.items[at]->timeline;
        }
    return worst;
}

struct extra_work difference_worst_stretch(const struct difference *difference) {
    struct extra_work worst = {0};
    FOR_EACH_VALUE(const struct extra_work, one, &difference->rows)
        if (one->thread->timeline == difference->sampled &&
            (one->ns > worst.ns ||
             (worst.row && one->ns == worst.ns && one->row->key < worst.row->key)))
            worst = *one;
    return worst;
}
