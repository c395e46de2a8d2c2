#include "analysis/scaling/scaling.h"

#include "base/hash.h"

/* A part stops scaling where it is less efficient than this, and its excess is both a share of the
 * run worth looking at and more than the samples' chance. */
static const double LEAST_EFFICIENCY = 0.8, LEAST_SHARE = 0.01, LEAST_DEVIATIONS = 2;

struct scaling_builder {
    struct scaling *scaling;
    struct error *error;
    struct map numbers;          /* of parts, plus one, by a hash of kind and name */
    ARRAY_OF(uint32_t) families; /* by part */
};

/* Runs of one size keep their order. */
static void sort_runs(struct scaling *scaling) {
    struct scaled_run *runs = scaling->runs.items;
    for (size_t at = 0; at < scaling->runs.count; at++) {
        struct scaled_run run = runs[at];
        run.ranks = mpelog_run_of(run.log)->ranks;
        size_t place = at;
        for (; place > 0 && runs[place - 1].ranks > run.ranks; place--)
            runs[place] = runs[place - 1];
        runs[place] = run;
    }
}

/* By how much a rank's work should shrink from the first run to this one. */
static double ideal_gain(const struct scaling *scaling, size_t run) {
    return scaling->is_weak ? 1 : scaling->runs.items[run].ideal_speedup;
}

static double mean_useful_ns(const struct scaled_run *run) {
    return run->report->efficiency.parallel * (double)run->report->efficiency.ns;
}

static void rate_run(struct scaling *scaling, size_t at, const struct comparison *comparison) {
    const struct scaled_run *first = scaling->runs.items;
    struct scaled_run *run = &scaling->runs.items[at];
    run->ns = comparison->runs[at ? AFTER : BEFORE].working_ns;
    run->ideal_speedup = share_of(run->ranks, first->ranks);
    bool compares =
        at ? has_comparable_run_times(comparison) : !has_lost_records(&comparison->runs[BEFORE]);
    double gain = compares ? share_of((double)first->ns, (double)run->ns) : NAN;
    run->speedup = scaling->is_weak ? gain * run->ideal_speedup : gain;
    run->computation_scaling =
        compares && (at == 0 || comparison->is_like_for_like)
            ? share_of(mean_useful_ns(first), mean_useful_ns(run) * ideal_gain(scaling, at))
            : NAN;
    run->global_efficiency = run->report->efficiency.parallel * run->computation_scaling;
}

static const char *kind_of(const struct comparison *comparison, const struct change *change) {
    if (change == &comparison->outside)
        return "outside";
    return is_function_change(change)         ? "function"
           : is_region_family(change->family) ? "region"
                                              : "call";
}

/* NULL after a failure. */
static struct scaled_part *part_of(struct scaling_builder *builder, const char *kind,
                                   const struct change *change) {
    struct scaling *scaling = builder->scaling;
    bool is_outside = strcmp(kind, "outside") == 0;
    uint32_t *number =
        map_insert(&builder->numbers,
                   hash_span(hash_span(0, span_of(kind)), span_of(is_outside ? "" : change->name)));
    if (number && !*number && ARRAY_PUSH(builder->families, change->family) &&
        ARRAY_PUSH(scaling->parts, (struct scaled_part){.name = change->name, .kind = kind})) {
        ARRAY_LAST(scaling->parts).times = calloc(scaling->runs.count, sizeof(struct scaled_time));
        *number = ARRAY_LAST(scaling->parts).times ? (uint32_t)scaling->parts.count : 0;
    }
    return allocated(number && *number ? &scaling->parts.items[*number - 1] : NULL, builder->error);
}

static void set_times(struct scaled_part *part, size_t run, const struct comparison *comparison,
                      const struct change *change) {
    for (int side = 0; side < SIDES; side++) {
        bool is_known =
            side == BEFORE ? !change->is_left_out[side] : has_comparable_times(comparison, change);
        part->times[side == BEFORE ? 0 : run] = (struct scaled_time){
            is_known ? time_in(change, side) : NAN,
            change->measures[side][MEASURE_CALLS] * comparison->runs[side].ranks, true};
    }
}

static void add_change(struct scaling_builder *builder, size_t run,
                       const struct comparison *comparison, const struct change *change) {
    if (change->family == MPELOG_FAMILY_ATTRIBUTE)
        return;
    struct scaled_part *part = part_of(builder, kind_of(comparison, change), change);
    if (part)
        set_times(part, run, comparison, change);
}

static void add_parts(struct scaling_builder *builder, size_t run,
                      const struct comparison *comparison) {
    add_change(builder, run, comparison, &comparison->outside);
    for (size_t at = 0; at < comparison->changes.count; at++)
        add_change(builder, run, comparison, &comparison->changes.items[at]);
    for (size_t at = 0; at < comparison->functions.count; at++)
        add_change(builder, run, comparison, &comparison->functions.items[at]);
}

/* A part that neither the first run nor this one has took no time, unless it was not logged. */
static void add_absences(struct scaling_builder *builder, size_t run,
                         const struct comparison *comparison) {
    for (size_t at = 0; at < builder->scaling->parts.count; at++) {
        struct scaled_part *part = &builder->scaling->parts.items[at];
        struct change absent = {.name = part->name, .family = builder->families.items[at]};
        if (part->times[run].is_set)
            continue;
        mark_left_out(comparison, &absent);
        part->times[run].ns = has_comparable_times(comparison, &absent) ? 0 : NAN;
    }
}

static double variance_of(double ns, double samples) {
    return samples > 0 ? ns * ns / samples : 0;
}

static bool fails_to_scale(const struct scaling *scaling, const struct scaled_part *part,
                           size_t run) {
    struct scaled_time first = part->times[0], time = part->times[run];
    double ideal_ns = first.ns / ideal_gain(scaling, run), excess_ns = time.ns - ideal_ns;
    double variance = is_function_part(part) ? variance_of(ideal_ns, first.samples) +
                                                   variance_of(time.ns, time.samples)
                                             : 0;
    return ideal_ns < LEAST_EFFICIENCY * time.ns &&
           excess_ns >= LEAST_SHARE * (double)scaling->runs.items[run].ns &&
           excess_ns > LEAST_DEVIATIONS * sqrt(variance);
}

static void judge_part(const struct scaling *scaling, struct scaled_part *part) {
    size_t last = scaling->runs.count - 1;
    part->excess_ns = part->times[last].ns - part->times[0].ns / ideal_gain(scaling, last);
    for (size_t run = last; run > 0 && fails_to_scale(scaling, part, run); run--)
        part->stops_at = run;
}

static int worst_first(const void *left_item, const void *right_item) {
    const struct scaled_part *left = left_item, *right = right_item;
    int order = THREE_WAY(!left->stops_at, !right->stops_at);
    if (order == 0)
        order = THREE_WAY(!!isnan(left->excess_ns), !!isnan(right->excess_ns));
    if (order == 0)
        order = THREE_WAY(right->excess_ns, left->excess_ns);
    if (order == 0)
        order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->kind, right->kind);
}

static struct compared_run side_of(const struct scaled_run *run) {
    return (struct compared_run){.log = run->log,
                                 .functions = log_has_samples(run->log) ? &run->functions : NULL};
}

bool scaling_find(struct scaling *scaling, struct error *error) {
    sort_runs(scaling);
    size_t count = scaling->runs.count;
    struct scaling_builder builder = {scaling, error, MAP_OF(uint32_t), {0}};
    struct comparison *comparisons = allocated(calloc(count, sizeof *comparisons), error);
    struct filter filter = filter_everything();
    filter.hides_default = true;
    for (size_t run = 1; comparisons && run < count && !error->failed; run++) {
        struct comparison *comparison = &comparisons[run];
        comparison->runs[BEFORE] = side_of(&scaling->runs.items[0]);
        comparison->runs[AFTER] = side_of(&scaling->runs.items[run]);
        if (!compare_runs(comparison, &filter, error))
            break;
        rate_run(scaling, 0, comparison);
        rate_run(scaling, run, comparison);
        add_parts(&builder, run, comparison);
        scaling->compares_functions = compares_functions(comparison);
    }
    for (size_t run = 1; comparisons && run < count; run++) {
        if (!error->failed)
            add_absences(&builder, run, &comparisons[run]);
        comparison_free(&comparisons[run]);
    }
    for (size_t at = 0; at < scaling->parts.count && !error->failed; at++)
        judge_part(scaling, &scaling->parts.items[at]);
    ARRAY_SORT(scaling->parts, worst_first);
    free(comparisons);
    map_free(&builder.numbers);
    free(builder.families.items);
    return !error->failed;
}

void scaling_free_parts(struct scaling *scaling) {
    for (size_t at = 0; at < scaling->parts.count; at++)
        free(scaling->parts.items[at].times);
    ARRAY_FREE(scaling->parts);
}
