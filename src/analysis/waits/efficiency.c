/* The efficiencies of the POP model, for the run and for each top-level region. */
#include "analysis/waits/report.h"

#include <stdlib.h>

struct gathered {
    int32_t ranks;
    double useful_ns;
    struct usage most;
};

static void gather(struct gathered *gathered, struct usage usage) {
    gathered->ranks++;
    gathered->useful_ns += (double)usage.useful_ns;
    gathered->most.useful_ns = time_max(gathered->most.useful_ns, usage.useful_ns);
    gathered->most.elapsed_ns = time_max(gathered->most.elapsed_ns, usage.elapsed_ns);
    gathered->most.ideal_ns = time_max(gathered->most.ideal_ns, usage.ideal_ns);
}

/* The replay can move waits into a region, but no network makes it slower. */
static json_t *figures_of(const struct report *report, const struct gathered *gathered) {
    const struct usage *most = &gathered->most;
    double mean = gathered->ranks ? gathered->useful_ns / gathered->ranks : 0;
    double busiest = (double)most->useful_ns,
           elapsed = gathered->ranks ? (double)most->elapsed_ns : 0;
    double ideal = (double)time_max(time_min(most->ideal_ns, most->elapsed_ns), most->useful_ns);
    if (report->withheld & OF_EFFICIENCY)
        busiest = elapsed = 0;
    bool has_ideal = gathered->ranks && !(report->withheld & OF_REPLAY);
    return json_pack("{sosososososIsi}", "parallel", report_ratio(mean, elapsed), "load_balance",
                     report_ratio(mean, busiest), "communication", report_ratio(busiest, elapsed),
                     "serialisation", report_ratio(busiest, has_ideal ? ideal : 0), "transfer",
                     report_ratio(ideal, has_ideal ? elapsed : 0), "ns",
                     (json_int_t)most->elapsed_ns, "ranks", gathered->ranks);
}

static json_t *report_regions(struct report *report) {
    struct study *study = report->study;
    struct gathered *regions = calloc(study->regions.list.count + 1, sizeof *regions);
    if (!regions)
        return NULL;
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *main = study->strands.items[at];
        size_t position = 0;
        uint64_t region;
        for (const struct usage *usage;
             counts_as_rank(main) &&
             (usage = map_next(&main->speaker->region_usage, &position, &region));)
            gather(&regions[region], *usage);
    }
    amounts order = {0};
    for (size_t region = 1; region <= study->regions.list.count; region++)
        amounts_add(report, &order, region, regions[region].most.elapsed_ns);
    amounts_keep_regions(report, &order);
    json_t *list = json_array();
    for (size_t at = 0; at < order.count; at++) {
        uint32_t region = (uint32_t)order.items[at].key;
        json_t *row = json_pack("{so}", "region", report_region(report, region));
        if (json_object_update_new(row, figures_of(report, &regions[region])) != 0)
            fail_memory(study->error);
        report_append(report, list, row);
    }
    free(order.items);
    free(regions);
    return list;
}

json_t *report_efficiency(struct report *report) {
    struct study *study = report->study;
    struct gathered run = {.most = {.elapsed_ns = study->until_ns - study->from_ns,
                                    .ideal_ns = study->ideal_ns - study->from_ns}};
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *main = study->strands.items[at];
        if (!counts_as_rank(main))
            continue;
        int64_t span_ns = clipped(study, main->now.at_ns) - main->born_ns;
        gather(&run, (struct usage){
                         .useful_ns = time_max(span_ns - strand_mpi_ns(study, main->speaker), 0)});
    }
    json_t *figures = figures_of(report, &run);
    if (json_object_set_new(figures, "regions", report_regions(report)) != 0)
        fail_memory(study->error);
    return figures;
}
