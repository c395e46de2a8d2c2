/* The end of the first pass. A run ends when its last rank enters MPI_Finalize or, if some never
 * do, with the log. Each rank then stays up to that end where it was last seen. */
#include "analysis/waits/study.h"

static bool is_cut_short(const struct study *study) {
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *main = study->strands.items[at];
        if (main->is_unfinished && !main->has_finalized)
            return true;
    }
    return false;
}

/* Polls count as a call that never returned unless they stopped for longer than they went on. */
static void take_last_polls(const struct study *study, struct strand *strand) {
    int64_t since_ns = strand_stay_start(strand), until_ns = strand->last_poll_end_ns;
    if (strand->poll_count == 0 || study->log_end_ns - until_ns > until_ns - since_ns)
        return;
    strand->unreturned = (struct unreturned){
        .exists = true,
        .name = strand->last_poll_name,
        .since_ns = since_ns,
        .mpi_ns = pieces_mpi_before(strand->polls, strand->poll_count, study->filter.until_ns) -
                  pieces_mpi_before(strand->polls, strand->poll_count, study->filter.from_ns)};
}

/* No replay knows when a call that never returned would end, so there it takes as long. */
static void wait_until_end(struct study *study, struct strand *strand) {
    struct moment *now = &strand->now;
    if (strand->life == UNBORN || (strand->has_finalized && !strand->unreturned.exists))
        return;
    if (!strand->unreturned.exists) {
        take_last_polls(study, strand);
        return;
    }
    int64_t ns = time_max(clipped(study, study->log_end_ns) - clipped(study, now->at_ns), 0);
    strand->unreturned.mpi_ns = ns;
    now->at_ns = time_max(now->at_ns, study->log_end_ns);
    now->ideal_ns += ns;
    now->changed_ns += (double)ns;
    if (strand->unreturned.top_region)
        strand_use_region(study, strand, strand->unreturned.top_region,
                          (struct usage){.elapsed_ns = ns, .ideal_ns = ns});
}

/* The other threads go first, as a rank that did not finalize lasts as long as any of them. */
static void finish_strands(struct study *study) {
    for (size_t at = study->strands.count; at-- > 0;) {
        struct strand *strand = study->strands.items[at], *main = strand->main;
        bool goes_on = study->is_cut_short && main->is_unfinished;
        if (strand->life == ALIVE)
            strand_finish(study, strand,
                          goes_on && strand == main ? study->log_end_ns : strand->last_end_ns);
        if (goes_on)
            wait_until_end(study, strand);
        else
            strand->unreturned.exists = false;
        study->doubts.communicates |= strand->communicates;
        main->last_end_ns = time_max(main->last_end_ns, strand->last_end_ns);
        if (strand->communicates && !main->communicates &&
            (main->speaker == main ||
             strand_mpi_ns(study, strand) > strand_mpi_ns(study, main->speaker)))
            main->speaker = strand;
    }
}

static int64_t active_until(const struct strand *strand) {
    return strand->unreturned.exists ? strand->unreturned.since_ns : strand->now.at_ns;
}

static void find_bounds(struct study *study) {
    for (size_t at = 0; at < study->strands.count; at++) {
        struct strand *strand = study->strands.items[at];
        if (strand->life == UNBORN || (strand != strand->main && !strand->communicates))
            continue;
        if (!study->last) {
            study->last = strand;
            study->from_ns = study->ideal_ns = strand->born_ns;
            study->changed_ns = (double)strand->born_ns;
        }
        if (strand->now.at_ns > study->last->now.at_ns ||
            (strand->now.at_ns == study->last->now.at_ns &&
             active_until(strand) > active_until(study->last)))
            study->last = strand;
        study->from_ns = time_min(study->from_ns, strand->born_ns);
        study->ideal_ns = time_max(study->ideal_ns, strand->now.ideal_ns);
        if (strand->now.changed_ns > study->changed_ns)
            study->changed_ns = strand->now.changed_ns;
    }
    study->until_ns = study->last ? clipped(study, study->last->now.at_ns) : 0;
}

static void wait_for_last_rank(struct study *study) {
    struct strand *last = study->last;
    for (size_t at = 0; last && at < study->strands.count; at++) {
        struct strand *strand = study->strands.items[at];
        int64_t from_ns = strand->now.at_ns, until_ns = last->now.at_ns;
        if (strand->has_finalized && strand->life == FINISHED && strand != last->main &&
            until_ns - from_ns > clock_error(strand, last))
            book_wait(study, &(struct wait){.pattern = WAIT_AT_FINALIZE,
                                            .strand = strand,
                                            .cause = &last->now.link,
                                            .whole_ns = until_ns - from_ns,
                                            .from_ns = from_ns,
                                            .until_ns = until_ns,
                                            .ns = study->until_ns - clipped(study, from_ns)});
    }
}

void end_run(struct study *study) {
    study->is_cut_short = is_cut_short(study);
    finish_strands(study);
    find_bounds(study);
    wait_for_last_rank(study);
}
