/* Says what the analysis could not tell from the log, and marks the figures that this touches. */
#include "analysis/waits/report.h"

#include "base/units.h"

/* Shares of the run from which time that may be waiting is mentioned. */
static const double NOTABLE_DOUBT = 0.001, NOTABLE_HIDDEN_WAIT = 0.01;

static bool is_notable(const struct report *report, int64_t ns, double share) {
    return (double)ns > share * report->base_ns;
}

static void note_communication(struct report *report) {
    const struct study *study = report->study;
    if (study->doubts.communicates || !study->last)
        return;
    /* Several ranks with no call of MPI at all cannot be told from ranks that only work. */
    if (study->ranks > 1 && !study->last->main->has_init) {
        report->is_partial = true;
        if (!(report->withheld & OF_EFFICIENCY))
            add_caveat(report, OF_EFFICIENCY, "withheld, as the log has no MPI calls");
        report->withheld |= OF_EFFICIENCY | OF_REPLAY;
        add_caveat(report, OF_PATH | OF_REPLAY, "all time counts as work");
    }
    add_note(report, study->losses.count > 0
                         ? "The log has no calls that communicate before MPI_Finalize."
                         : "The log has no calls that communicate.");
}

static void note_ranks(struct report *report) {
    const struct study *study = report->study;
    bool has_threads = false, lacks_bounds = false, has_unreturned = false;
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at], *main = strand->main;
        has_threads |= strand != main && strand->communicates;
        lacks_bounds |= !main->has_init || (!main->has_finalized && !main->is_unfinished);
        has_unreturned |= strand->unreturned.exists;
    }
    if (has_unreturned)
        add_caveat(report, OF_WAITS, "calls that never returned are left out");
    if (lacks_bounds && study->last)
        add_note(report, "MPI_Init or MPI_Finalize is missing from the log, so a rank counts from "
                         "its first record or up to its last.");
    note_communication(report);
    if (has_threads) {
        add_note(
            report,
            "Several threads call MPI. What they wait for outside MPI is not in the log, so "
            "the efficiencies go by one thread of each rank, and predictions may be too long.");
        add_caveat(report, OF_EFFICIENCY, "one thread stands for each rank");
        add_caveat(report, OF_PATH | OF_REPLAY, "threads' waits for each other count as work");
    }
}

static void note_clocks(struct report *report) {
    static const char unsure[] = "the clocks may be off";
    const struct doubts *doubts = &report->study->doubts;
    if (doubts->is_imported) {
        add_note(report, "An imported log has no bound on its clocks' error, and no posting of "
                         "nonblocking receives, so a send's wait for such a receive is missing.");
        add_caveat(report, OF_PARTNERS, unsure);
    } else if (doubts->unmeasured_clocks) {
        add_note(report,
                 "The clocks of %d ranks were not measured, so waits may be off by their offsets.",
                 doubts->unmeasured_clocks);
        add_caveat(report, OF_PARTNERS, unsure);
    }
    if (doubts->skew_ns > 2 * doubts->largest_error_ns) {
        add_note(report,
                 "The clocks are off by %s or more, as a rank left a collective before another "
                 "came. Single waits may be off by as much.",
                 duration_label(doubts->skew_ns).text);
        add_caveat(report, OF_PARTNERS, unsure);
    }
    if (is_notable(report, doubts->unclear_ns, NOTABLE_DOUBT)) {
        add_note(report,
                 "Apparent waits of %s in all are left out, as each is within the error of the "
                 "clocks.",
                 duration_label(doubts->unclear_ns).text);
        add_caveat(report, OF_WAITS | OF_TRANSFER,
                   "waits within the error of the clocks count as transfer");
    }
}

static void note_collectives(struct report *report) {
    const struct doubts *doubts = &report->study->doubts;
    if (doubts->has_rootless)
        add_note(report, "Collectives have no root in this log, so waits for one count as "
                         "wait_at_collective.");
    if (doubts->has_commless) {
        add_note(report,
                 "Collectives have no communicator in this log, and are taken to be on all ranks.");
        add_caveat(report, OF_PARTNERS, "collectives are presumed to be on all ranks");
    }
    if (doubts->has_mismatches) {
        add_note(report, "Some collectives do not line up across the ranks, so waits in those may "
                         "be missing.");
        add_caveat(report, OF_PARTNERS, "waits in collectives that do not line up are missing");
    }
    if (doubts->has_neighborhoods)
        add_note(report, "The log does not list neighbours, so a neighbourhood collective is taken "
                         "to wait for the last member that came during it.");
}

static void note_messages(struct report *report) {
    const struct doubts *doubts = &report->study->doubts;
    if (doubts->unpaired_messages) {
        add_note(report,
                 "Waits for messages that are unmatched, open or ambiguous are left out: %s.",
                 count_label(doubts->unpaired_messages).text);
        add_caveat(report, OF_PARTNERS, "waits for unpaired messages count as transfer");
    }
    if (doubts->hidden_needs) {
        report->is_partial = true;
        add_note(report,
                 "Waits in calls that were not logged are missing. Such calls completed %s of the "
                 "messages and collectives.",
                 count_label(doubts->hidden_needs).text);
        add_caveat(report, OF_WORK | OF_WAITS, HIDDEN_CALLS_CAVEAT);
    }
    if (is_notable(report, doubts->between_polls_ns, NOTABLE_HIDDEN_WAIT)) {
        report->is_partial = true;
        add_note(report,
                 "%s between polls for a late partner count as work. If the program only sleeps "
                 "there, or has no processor, that is waiting too.",
                 duration_label(doubts->between_polls_ns).text);
        add_caveat(report, OF_WORK | OF_WAITS | OF_POLLING, "pauses between polls count as work");
    }
}

static void note_hidden_partners(struct report *report) {
    const struct study *study = report->study;
    uint32_t longest = UINT32_MAX;
    int64_t all_ns = 0;
    for (uint32_t name = 0; name < study->name_count; name++) {
        int64_t ns = study->own_times[name].loss.ns;
        if (!study->roles[name].hides_partner)
            continue;
        add_time(&all_ns, ns);
        if (longest == UINT32_MAX || ns > study->own_times[longest].loss.ns)
            longest = name;
    }
    if (!is_notable(report, all_ns, NOTABLE_HIDDEN_WAIT))
        return;
    add_note(report,
             "The log does not say whom calls such as %s wait for, so all their time counts as "
             "transfer.",
             mpelog_name_at(study->log, longest)->text);
    add_caveat(report, OF_WAITS | OF_PATH | OF_REPLAY,
               "waits in calls that name no partner count as transfer");
}

static void note_idle_changes(struct report *report) {
    const struct study *study = report->study;
    uint64_t met = 0;
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at];
        met |= strand == strand->main || strand->communicates ? strand->met_changes : 0;
    }
    for (size_t change = 0; change < study->request->change_count; change++)
        if (!(met >> change & 1))
            add_note(report,
                     "No thread that calls MPI is ever in %.200s, so the replay cannot show that "
                     "change.",
                     study->request->changes[change].target);
}

static bool has_sources(const struct study *study) {
    mpelog_rows *sites = mpelog_rows_open(study->log, MPELOG_TABLE_SITE);
    bool has_sites = mpelog_rows_next(sites);
    mpelog_rows_close(sites);
    return has_sites || mpelog_run_of(study->log)->counters > 0;
}

void note_doubts(struct report *report) {
    const struct study *study = report->study;
    add_caveat(report, OF_REPLAY, "estimated by a replay");
    add_caveat(report, OF_TRACER, "estimated from the number of calls");
    if (has_sources(study))
        add_caveat(report, OF_TRACER, "counters, call sites and samples cost more");
    if (study->until_ns == study->from_ns || report->ranks == 0) {
        report->is_partial = true;
        add_note(report, "No work of the program lies in this window and these ranks.");
    }
    note_lacks(report);
    note_ranks(report);
    note_clocks(report);
    note_collectives(report);
    note_messages(report);
    note_hidden_partners(report);
    note_idle_changes(report);
}

void note_lists(struct report *report) {
    if (report->study->doubts.has_pooled_waits)
        add_note(report, "So many pairs of ranks wait for each other that the JSON has no "
                         "caused_by for the smaller waits. No other figure is changed by that.");
    if (report->omits_regions)
        add_note(report, "Only the %s longest regions are listed.",
                 count_label(LISTED_REGIONS).text);
    const char *note;
    for (size_t at = 0; (note = symbols_note(report->symbols, at)); at++)
        add_note(report, "%s", note);
}
