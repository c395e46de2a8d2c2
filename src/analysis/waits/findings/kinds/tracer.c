/* The time that tracing took. */
#include "analysis/waits/findings/kinds.h"

static const double NOTABLE_TRACER = 0.05;

void find_tracer(const struct evidence *evidence, struct ranking *ranking) {
    struct finding *finding =
        offer_finding_from_share(ranking, evidence->run->tracer_ns, NOTABLE_TRACER);
    if (!finding)
        return;
    finding->kind = "tracer";
    finding->title = "Tracing takes long, by an estimate";
    finding->advice =
        "Leave the most frequent calls out with MPE_EXCLUDE, and put MPE_TMPDIR on a local disk.";
    finding->figures = OF_TRACER;
    for (size_t at = 0; at < evidence->timelines->main_count; at++) {
        const struct timeline *main = evidence->timelines->all.items[at];
        int64_t ns = rounded_ns(main->tracing_ns + (double)evidence->calls->flush_ns[at]);
        if (is_counted_rank(main))
            times_add(&finding->ranks, (uint64_t)main->rank, ns, evidence->trace->error);
    }
    keep_worst_ranks(&finding->ranks);
}
