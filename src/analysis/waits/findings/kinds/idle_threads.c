/* OpenMP's threads have no work: in serial code, or around a parallel region. */
#include "analysis/waits/findings/cause.h"
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/stretches/functions.h"
#include "base/units.h"

/* The serial part or the regions, added up over the ranks. */
struct idleness {
    const struct evidence *evidence;
    bool is_serial, is_estimated;
    struct cause cause;
    double ns;
    uint32_t threads;          /* of the largest team */
    const struct stretch *row; /* with the largest claim */
    double row_ns;
};

/* The part of a sample's time that is lost, up to a factor that is the same in the whole rank. */
static double lost_part(const struct idleness *idle, const struct team *team,
                        const struct sample_sum *sample) {
    struct code region;
    if (idle->is_serial)
        return !sample->is_of_worker && works_serially(idle->evidence->teams, sample->stack);
    if (!works_in_region(idle->evidence->teams, sample->stack, &region))
        return 0;
    double lost_ns = 0, useful_ns = 1;
    for (size_t at = 0; at < team->losses.count; at++)
        if (team->losses.items[at].code.group == region.group) {
            lost_ns += team->losses.items[at].ns;
            useful_ns += team->losses.items[at].useful_ns;
        }
    return lost_ns / useful_ns;
}

static double weight_of(const struct idleness *idle, const struct team *team,
                        const struct stretch *row) {
    const struct sample_list lists[] = {row->sides[OUTSIDE_MPI].samples,
                                        row->sides[OUTSIDE_MPI].worker_samples};
    double weight = 0;
    for (const struct sample_list *list = lists; list < lists + COUNT_OF(lists); list++)
        for (size_t at = 0; at < list->count; at++)
            weight += (double)list->items[at].ns * lost_part(idle, team, &list->items[at]);
    return weight;
}

/* The stretches share it by their samples, or else by their time. */
static void claim(struct idleness *idle, size_t index, double ns) {
    const struct team *team = &idle->evidence->teams->ranks[index];
    const struct thread_stretches *thread = idle->evidence->stretches->threads.items[index];
    const struct stretch *rows = thread->rows.items, *end = rows + thread->rows.count;
    double all = 0;
    if (ns <= 0)
        return;
    for (const struct stretch *row = rows; row < end; row++)
        all += weight_of(idle, team, row);
    for (const struct stretch *row = rows; row < end; row++) {
        double part_ns = ns * (all > 0 ? weight_of(idle, team, row) / all
                                       : share_of((double)row->sides[OUTSIDE_MPI].usage.wall_ns,
                                                  (double)thread->totals[OUTSIDE_MPI].wall_ns));
        cause_claim(idle->evidence, &idle->cause, thread, row, OUTSIDE_MPI, part_ns);
        if (part_ns > idle->row_ns) {
            idle->row = row;
            idle->row_ns = part_ns;
        }
    }
    idle->ns += thread->timeline->is_selected ? ns : 0;
    idle->is_estimated |= team->is_estimated;
    idle->threads = team->threads > idle->threads ? team->threads : idle->threads;
}

static const char *idle_text(const struct idleness *idle, struct finding *finding) {
    double share = fmin(share_of(idle->ns, idle->evidence->run->total_ns), 1);
    finding->figures = OF_EFFICIENCY;
    finding_add_figure(finding, "threads", idle->threads);
    finding_add_figure(finding, "idle_share", share);
    finding_add_figure(finding, "estimated", idle->is_estimated);
    return texts_format(finding->texts, "Threads idle or spin for %s%.0f%% of the time",
                        idle->is_estimated ? "an estimated " : "", 100 * share);
}

static void add_serial_samples(const struct idleness *idle, size_t index,
                               struct function_times *times) {
    const struct thread_stretches *thread = idle->evidence->stretches->threads.items[index];
    for (size_t at = 0; at < thread->samples.count; at++) {
        const struct sample_sum *one = &thread->samples.items[at];
        if (one->side == OUTSIDE_MPI &&
            lost_part(idle, &idle->evidence->teams->ranks[index], one) > 0)
            function_times_add(times, (struct sample_list){one, 1}, 1);
    }
}

static void find_serial_part(const struct evidence *evidence, struct ranking *ranking) {
    struct idleness idle = {evidence, .is_serial = true, .cause.kind = "idle_threads"};
    struct function_times times = {.stretches = evidence->stretches};
    double serial_ns = 0;
    for (size_t at = 0; at < evidence->timelines->main_count; at++) {
        const struct team *team = &evidence->teams->ranks[at];
        /* Between states, a gap in the log would count as serial. */
        if (team->serial_loss_ns <= 0 ||
            (!team->is_estimated && isnan(evidence->efficiency->parallel)))
            continue;
        claim(&idle, at, team->serial_loss_ns);
        add_serial_samples(&idle, at, &times);
        serial_ns += team->serial_loss_ns * team->threads / (team->threads - 1);
    }
    struct function_time top = function_times_top(&times);
    function_times_free(&times);
    idle.cause.code = top.code;
    struct finding *finding = offer_cause(evidence, ranking, &idle.cause);
    if (!finding)
        return;
    struct texts *texts = finding->texts;
    const char *idleness = idle_text(&idle, finding);
    finding->title = "Threads are idle during serial code";
    finding->cause = texts_format(
        texts, "%s, while one of %u runs %s of serial code%s.", idleness, idle.threads,
        duration_label(rounded_ns(serial_ns)).text,
        top.code.label
            ? texts_format(texts, ", with %s in %s",
                           duration_label(rounded_ns(fmin(top.ns, serial_ns))).text, top.code.label)
            : "");
    if (!top.code.label)
        texts_append(texts, &finding->details,
                     texts_format(texts, "The log has no samples there. The rank is longest %s.",
                                  stretch_text(evidence->stretches, texts, idle.row)));
    finding->advice =
        "Share that code among the threads, or run more ranks with fewer threads each.";
    finding_add_figure(finding, "serial_ns", serial_ns);
}

/* One region, added up over the ranks. */
struct region_sum {
    struct region_loss loss;
    double mean_ns;
};

static struct region_sum worst_region(const struct evidence *evidence) {
    struct map sums = MAP_OF(struct region_sum);
    struct region_sum worst = {0};
    for (size_t index = 0; index < evidence->timelines->main_count; index++) {
        const struct team *team = &evidence->teams->ranks[index];
        for (size_t at = 0; at < team->losses.count; at++) {
            const struct region_loss *loss = &team->losses.items[at];
            struct region_sum *sum =
                loss->ns > 0 ? map_insert(&sums, (uintptr_t)loss->code.label) : NULL;
            if (!sum)
                continue;
            sum->loss.code = loss->code;
            sum->loss.ns += loss->ns;
            sum->loss.busiest_ns += loss->busiest_ns;
            sum->mean_ns += loss->useful_ns / team->threads;
            worst = sum->loss.ns > worst.loss.ns ? *sum : worst;
        }
    }
    map_free(&sums);
    return worst;
}

static void find_idle_regions(const struct evidence *evidence, struct ranking *ranking) {
    struct region_sum worst = worst_region(evidence);
    struct idleness idle = {evidence, .cause = {.kind = "idle_threads", .code = worst.loss.code}};
    double all_ns = 0;
    for (size_t index = 0; index < evidence->timelines->main_count; index++) {
        const struct team *team = &evidence->teams->ranks[index];
        double ns = 0;
        for (size_t at = 0; at < team->losses.count; at++)
            ns += team->losses.items[at].ns;
        claim(&idle, index, ns);
        all_ns += ns;
    }
    struct finding *finding = offer_cause(evidence, ranking, &idle.cause);
    if (!finding)
        return;
    const char *idleness = idle_text(&idle, finding), *label = worst.loss.code.label;
    bool is_lopsided = worst.loss.busiest_ns - worst.mean_ns >= worst.loss.ns / 2;
    finding->title = is_lopsided ? "A parallel loop gives its threads unequal work"
                                 : "Threads wait for each other in a parallel region";
    finding->cause =
        texts_format(finding->texts,
                     "%s, %saround the parallel region %s %s. There the busiest of %u works for "
                     "%s, and the mean is %s.",
                     idleness, worst.loss.ns < 0.9 * all_ns ? "most of all " : "",
                     worst.loss.code.function ? "in" : "at", label ? label : "an unknown place",
                     idle.threads, duration_label(rounded_ns(worst.loss.busiest_ns)).text,
                     duration_label(rounded_ns(worst.mean_ns)).text);
    finding->advice =
        is_lopsided
            ? "Deal the work out more evenly, as with schedule(dynamic) or schedule(static, 1)."
            : "The threads have equal work, but not at the same time. Try schedule(dynamic), and "
              "fewer barriers, critical sections and regions.";
    finding_add_figure(finding, "busiest_thread_ns", worst.loss.busiest_ns);
    finding_add_figure(finding, "mean_thread_ns", worst.mean_ns);
}

void find_idle_threads(const struct evidence *evidence, struct ranking *ranking) {
    if (!evidence->teams->ranks)
        return;
    find_idle_regions(evidence, ranking);
    find_serial_part(evidence, ranking);
}
