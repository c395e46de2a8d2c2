/* The efficiencies of the POP model, for the run and for each top-level region. */
#include "analysis/waits/figures/figures.h"

#include <stdlib.h>

struct over_ranks {
    int32_t ranks;
    double useful_ns;
    struct region_time most;
};

static void add_rank(struct over_ranks *all, struct region_time time) {
    all->ranks++;
    all->useful_ns += (double)time.useful_ns;
    all->most.useful_ns = time_max(all->most.useful_ns, time.useful_ns);
    all->most.elapsed_ns = time_max(all->most.elapsed_ns, time.elapsed_ns);
    all->most.ideal_ns = time_max(all->most.ideal_ns, time.ideal_ns);
}

/* The replay can move waits into a region, but no network makes it slower. */
static struct efficiency efficiency_of(const struct over_ranks *all, const char *region,
                                       unsigned withheld) {
    const struct region_time *most = &all->most;
    double mean = all->ranks ? all->useful_ns / all->ranks : 0;
    double busiest = (double)most->useful_ns, elapsed = all->ranks ? (double)most->elapsed_ns : 0;
    double ideal = (double)time_max(time_min(most->ideal_ns, most->elapsed_ns), most->useful_ns);
    if (withheld & OF_EFFICIENCY)
        busiest = elapsed = 0;
    bool has_ideal = all->ranks && !(withheld & OF_REPLAY);
    return (struct efficiency){.region = region,
                               .parallel = share_of(mean, elapsed),
                               .load_balance = share_of(mean, busiest),
                               .communication = share_of(busiest, elapsed),
                               .serialisation = has_ideal ? share_of(busiest, ideal) : NAN,
                               .transfer = has_ideal ? share_of(ideal, elapsed) : NAN,
                               .ns = most->elapsed_ns,
                               .ranks = all->ranks};
}

static void report_regions(struct wait_report *report, const struct trace *trace,
                           const struct over_ranks *regions, unsigned withheld) {
    keyed_times order = {0};
    for (size_t region = 1; region <= trace->regions.list.count; region++)
        times_add(&order, region, regions[region].most.elapsed_ns, trace->error);
    keep_longest_regions(report, &order);
    for (size_t at = 0; at < order.count; at++) {
        uint32_t region = (uint32_t)order.items[at].key;
        const char *name = texts_keep(&report->texts, regions_name(&trace->regions, region));
        if (!ARRAY_PUSH(report->region_efficiencies,
                        efficiency_of(&regions[region], name, withheld)))
            fail_memory(trace->error);
    }
    free(order.items);
}

static struct thread_efficiency thread_efficiency_of(const struct measurements *measured,
                                                     unsigned withheld) {
    struct thread_efficiency figures = {0};
    double useful_ns = 0, serial_idle_ns = 0, region_idle_ns = 0;
    bool has_team = false;
    for (size_t at = 0; measured->teams.ranks && at < measured->timelines.main_count; at++) {
        const struct team *team = &measured->teams.ranks[at];
        if (!is_counted_rank(measured->timelines.all.items[at]))
            continue;
        has_team |= team->threads > 1;
        figures.threads += team->threads;
        figures.is_estimated |= team->is_estimated;
        useful_ns += team->serial_ns + team->useful_ns;
        serial_idle_ns += team->serial_ns * (team->threads - 1);
        region_idle_ns += team->parallel_ns * team->threads - team->useful_ns;
    }
    double run_ns = (double)(measured->run.until_ns - measured->run.from_ns);
    double all_ns = withheld & OF_EFFICIENCY ? 0 : (double)figures.threads * run_ns;
    figures.hybrid_parallel = share_of(useful_ns, all_ns);
    figures.thread = share_of(all_ns - serial_idle_ns - region_idle_ns, all_ns);
    figures.serial_region = share_of(all_ns - serial_idle_ns, all_ns);
    figures.openmp_region = share_of(all_ns - region_idle_ns, all_ns);
    return has_team ? figures : (struct thread_efficiency){0};
}

void report_efficiency(struct wait_report *report, const struct measurements *measured,
                       unsigned withheld) {
    const struct trace *trace = measured->trace;
    const struct run *run = &measured->run;
    struct over_ranks whole = {.most = {.elapsed_ns = run->until_ns - run->from_ns,
                                        .ideal_ns = run->ideal_until_ns - run->from_ns}};
    struct over_ranks *regions =
        allocated(calloc(trace->regions.list.count + 1, sizeof *regions), trace->error);
    if (!regions)
        return;
    for (size_t at = 0; at < measured->timelines.main_count; at++) {
        const struct timeline *main = measured->timelines.all.items[at];
        if (!is_counted_rank(main))
            continue;
        int64_t useful_ns =
            timeline_elapsed_ns(trace, main) - timeline_mpi_ns(trace, main->representative);
        add_rank(&whole, (struct region_time){.useful_ns = time_max(useful_ns, 0)});
        size_t position = 0;
        uint64_t region;
        for (const struct region_time *time;
             (time = map_next(&main->representative->region_times, &position, &region));)
            add_rank(&regions[region], *time);
    }
    report->efficiency = efficiency_of(&whole, NULL, withheld);
    report->thread_efficiency = thread_efficiency_of(measured, withheld);
    report_regions(report, trace, regions, withheld);
    free(regions);
}
