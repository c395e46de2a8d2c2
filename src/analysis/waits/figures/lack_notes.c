#include "analysis/waits/figures/lack_notes.h"

const char HIDDEN_CALLS_CAVEAT[] = "time in calls that the log lacks counts as work";
static const char SOME_MISSING[] = "what the log lacks is left out";

enum {
    QUICK_FAMILIES = 1 << MPELOG_FAMILY_ENVIRONMENT | 1 << MPELOG_FAMILY_DATATYPE |
                     1 << MPELOG_FAMILY_QUERY | 1 << MPELOG_FAMILY_OTHER,
    OF_COUNTS = OF_SIZES | OF_POLLING | OF_TRACER | OF_CALLS | OF_TRANSFER
};

/* Whether a call was left out in which a rank may wait or move data. */
static bool lacks_slow_calls(const struct lacks *lacks) {
    uint32_t families = lacks->touched_families & ~(uint32_t)QUICK_FAMILIES;
    if (!lacks_has(lacks, LACK_LEFT_OUT_CALLS))
        return false;
    if (families & (lacks->whole_families | ~(1U << MPELOG_FAMILY_COMMUNICATOR)) ||
        !lacks->is_selection_known)
        return true;
    for (size_t at = 0; at < lacks->calls.texts.count; at++) {
        mpelog_name call = {.family = MPELOG_FAMILY_COMMUNICATOR,
                            .text = lacks->calls.texts.items[at]};
        if (role_of_name(&call).communicates)
            return true;
    }
    return false;
}

/* The log does not say where its gaps are, but the user may know, and give a window. */
static bool hides_much(const struct trace *trace, const struct lacks *lacks) {
    bool has_window =
        trace->filter.from_ns > -LIMIT_TIME_NS || trace->filter.until_ns < LIMIT_TIME_NS;
    return lacks_slow_calls(lacks) || lacks_has(lacks, LACK_MPI_CALLS) ||
           (lacks->kinds & LACKS_ANY_CALL && !has_window);
}

static void mark_hidden_calls(struct caveats *caveats, const struct trace *trace) {
    const struct lacks *lacks = &trace->lacks, *own = &trace->lacks_of_selected;
    if (!lacks_mpi_time(lacks))
        return;
    caveats->is_partial = true;
    if (hides_much(trace, lacks))
        caveats->withheld |= OF_REPLAY;
    if (hides_much(trace, own)) {
        caveats->withheld |= OF_EFFICIENCY;
        add_caveat(caveats, OF_EFFICIENCY, "withheld, as the log lacks calls");
    } else if (lacks_mpi_time(own)) {
        add_caveat(caveats, OF_EFFICIENCY, HIDDEN_CALLS_CAVEAT);
    }
    add_caveat(caveats, OF_WAITS | OF_PATH | OF_REPLAY, HIDDEN_CALLS_CAVEAT);
    if (lacks->kinds & LACKS_ANY_CALL || lacks_slow_calls(lacks))
        add_caveat(caveats, OF_TRANSFER, "waits for calls that the log lacks count as transfer");
    add_caveat(caveats, own->kinds & LACKS_ANY_CALL ? OF_COUNTS : 0, SOME_MISSING);
}

static const char *effect_of(const struct caveats *caveats, const struct run *run,
                             enum lack_kind kind) {
    bool is_withheld = caveats->withheld & OF_EFFICIENCY;
    if (kind == LACK_MISSING_RANKS)
        return "Waits for those ranks are missing.";
    if (kind == LACK_UNFINISHED_RANKS)
        return run->is_cut_short
                   ? "Each counts as staying in its last call, or at its work, until the log ends."
                   : "";
    if (kind == LACK_MPI_CALLS || (kind == LACK_LEFT_OUT_CALLS && is_withheld))
        return "Their time cannot be told from work.";
    if (kind == LACK_LEFT_OUT_CALLS)
        return "Their time counts as work.";
    if (!(LACK_BIT(kind) & LACKS_ANY_CALL))
        return "";
    return is_withheld ? "Time in the gaps cannot be told from work; --from and --until can avoid "
                         "the gaps."
                       : "Time in the gaps counts as work.";
}

void note_lacks(struct caveats *caveats, const struct trace *trace, const struct run *run) {
    const struct lacks *lacks = &trace->lacks, *own = &trace->lacks_of_selected;
    mark_hidden_calls(caveats, trace);
    if (lacks_has(lacks, LACK_MISSING_RANKS)) {
        caveats->is_partial = true;
        caveats->withheld |= OF_REPLAY;
        add_caveat(caveats, OF_EFFICIENCY | OF_REPLAY | OF_WAITS | OF_PATH,
                   "ranks with no log are left out");
        add_caveat(caveats, OF_TRANSFER, "waits for ranks with no log count as transfer");
    }
    if (run->is_cut_short) {
        caveats->is_partial = true;
        add_caveat(caveats, OF_EFFICIENCY | OF_REPLAY | OF_PATH,
                   "each rank counts as staying where it was last seen");
    }
    if (lacks_has(lacks, LACK_UNTRACKED))
        add_caveat(caveats, OF_PARTNERS, "waits for what could not be followed count as transfer");
    if (lacks_has(own, LACK_DEEP_STATES))
        add_caveat(caveats, OF_PATH, "regions past the nesting limit are left out");
    add_caveat(caveats, lacks_messages(own) ? OF_SIZES : 0, SOME_MISSING);
    add_caveat(caveats, lacks_family(own, MPELOG_FAMILY_TEST) ? OF_POLLING : 0, SOME_MISSING);
    for (int kind = 0; kind < LACK_KINDS; kind++) {
        const char *effect = effect_of(caveats, run, kind);
        if (lacks_has(lacks, kind) && kind != LACK_SOURCES)
            add_note(caveats, "%s%s%s", lacks->items[kind].sentence, *effect ? " " : "", effect);
    }
}
