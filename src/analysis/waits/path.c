/* The critical path. From the end of the run it goes back along a strand, and at the end of each
 * wait over to the strand that was waited for. A second pass then finds what they did meanwhile. */
#include "analysis/waits/study.h"

#include <stdlib.h>

struct walker {
    struct study *study;
    struct steps *steps; /* those of the path, the earliest on top */
    struct strand *strand;
    int64_t now_ns, leave_ns;
    uint32_t next;
    int64_t bin_ns; /* 0 if the segments are few enough to keep */
    struct segment bin;
    int64_t bin_most_ns;
};

/* The path is that of the whole run. Returns the number of its steps inside the window. */
static uint64_t trace_back(struct study *study, struct walker *walker) {
    uint64_t count = 0;
    struct strand *strand = study->last;
    int64_t now_ns = strand->now.at_ns;
    for (struct step step; steps_pop(&study->steps, &step);) {
        if (step.to != strand->index || step.at_ns > now_ns)
            continue;
        if (step.at_ns <= study->filter.from_ns)
            break;
        if (step.at_ns < study->until_ns) {
            steps_push(walker->steps, step);
            count++;
        }
        strand = study->strands.items[step.from];
        now_ns = step.at_ns;
    }
    steps_close(&study->steps);
    walker->strand = strand;
    now_ns = clipped(study, now_ns);
    walker->now_ns = strand->life == UNBORN ? now_ns : time_min(now_ns, strand->born_ns);
    return count;
}

static void add_segment(struct study *study, struct segment segment) {
    struct critical_path *path = &study->path;
    size_t count = path->segments.count;
    if (count > 0 && path->segments.items[count - 1].strand == segment.strand)
        path->segments.items[count - 1].end_ns = segment.end_ns;
    else if (!ARRAY_PUSH(path->segments, segment))
        fail_memory(study->error);
}

static void draw(struct walker *walker, int64_t from_ns, int64_t until_ns) {
    struct strand *strand = walker->strand;
    struct segment *bin = &walker->bin;
    if (walker->bin_ns == 0 && from_ns < until_ns)
        add_segment(walker->study, (struct segment){strand, from_ns, until_ns});
    while (walker->bin_ns > 0 && from_ns < until_ns) {
        int64_t end_ns = time_min(until_ns, bin->end_ns);
        if (strand->bin.start_ns != bin->start_ns)
            strand->bin.ns = 0;
        strand->bin.start_ns = bin->start_ns;
        strand->bin.ns += end_ns - from_ns;
        if (strand->bin.ns > walker->bin_most_ns) {
            walker->bin_most_ns = strand->bin.ns;
            bin->strand = strand;
        }
        from_ns = end_ns;
        if (end_ns < bin->end_ns)
            continue;
        add_segment(walker->study, *bin);
        *bin = (struct segment){NULL, end_ns,
                                time_min(end_ns + walker->bin_ns, walker->study->until_ns)};
        walker->bin_most_ns = 0;
    }
}

static void start_segment(struct walker *walker) {
    struct step step;
    bool is_last = !steps_pop(walker->steps, &step);
    walker->leave_ns = is_last ? walker->study->until_ns : step.at_ns;
    walker->next = is_last ? UINT32_MAX : step.to;
    walker->strand->main->path_ns += walker->leave_ns - walker->now_ns;
    draw(walker, walker->now_ns, walker->leave_ns);
}

static inline void leave_regions(struct study *study, struct strand *strand, int64_t until_ns) {
    while (UNLIKELY(stack_next_end(&strand->regions) <= until_ns))
        stack_leave(&strand->regions, &study->regions);
}

/* The strand has begun nothing since the walker's time. */
static void walk_strand(struct walker *walker, int64_t until_ns) {
    struct critical_path *path = &walker->study->path;
    struct strand *strand = walker->strand;
    const struct call *call = &strand->call;
    int64_t mpi_ns = 0;
    if (call->is_open && call->end_ns > walker->now_ns) {
        mpi_ns = call_mpi_before(call, until_ns) - call_mpi_before(call, walker->now_ns);
        path->call_ns[call->name] += mpi_ns;
    }
    path->outside_ns += until_ns - walker->now_ns - mpi_ns;
    while (walker->now_ns < until_ns) {
        leave_regions(walker->study, strand, walker->now_ns);
        int64_t end_ns = time_min(until_ns, stack_next_end(&strand->regions));
        path->region_ns[stack_innermost(&strand->regions)] += end_ns - walker->now_ns;
        walker->now_ns = end_ns;
    }
}

static void pass_segments(struct walker *walker, int64_t until_ns) {
    while (walker->leave_ns <= until_ns && walker->next != UINT32_MAX) {
        walk_strand(walker, walker->leave_ns);
        walker->strand = walker->study->strands.items[walker->next];
        start_segment(walker);
    }
}

static inline void take_state(struct walker *walker, const mpelog_record *state) {
    struct study *study = walker->study;
    enum role_kind kind = study->roles[state->name].kind;
    struct strand *strand = study_strand(study, state->rank, state->thread);
    if (!strand || kind == IGNORED)
        return;
    if (walker->leave_ns <= state->start_ns)
        pass_segments(walker, state->start_ns);
    if (strand == walker->strand && state->start_ns > walker->now_ns)
        walk_strand(walker, state->start_ns);
    if (kind == CALL) {
        call_take(&strand->call, state);
    } else if (kind == REGION || kind == REGION_BY_TEXT) {
        leave_regions(study, strand, state->start_ns);
        uint32_t region = study_region_of(study, state);
        /* The first pass has not numbered what began after MPI_Finalize. */
        if (region < study->path.region_count &&
            !stack_enter(&strand->regions, &study->regions, region, state->end_ns))
            fail_memory(study->error);
    }
}

static void read_states(struct walker *walker) {
    struct study *study = walker->study;
    struct critical_path *path = &study->path;
    for (size_t at = 0; at < study->strands.count; at++) {
        stack_free(&study->strands.items[at]->regions);
        study->strands.items[at]->call = (struct call){0};
    }
    mpelog_query *query = mpelog_query_open(study->log);
    mpelog_query_kinds(query, 1 << MPELOG_STATE);
    mpelog_query_window(query, path->start_ns, path->end_ns);
    uint64_t count = 0;
    for (const mpelog_record *state; (state = mpelog_query_next(query));) {
        take_state(walker, state);
        if (++count % RECORDS_BETWEEN_REPORTS)
            continue;
        double done =
            (double)(walker->now_ns - path->start_ns) / (double)(path->end_ns - path->start_ns + 1);
        if (!study_goes_on(study, SHARE_OF_FIRST_PASS + (1 - SHARE_OF_FIRST_PASS) * done))
            break;
    }
    mpelog_query_close(query);
}

void follow_critical_path(struct study *study) {
    struct critical_path *path = &study->path;
    path->segments_are_exact = true;
    path->region_count = study->regions.list.count + 1;
    path->region_ns = calloc(path->region_count, sizeof *path->region_ns);
    if (!study->last && path->region_ns)
        return;
    struct walker walker = {.study = study, .steps = calloc(1, sizeof(struct steps))};
    if (!walker.steps || !path->region_ns) {
        free(walker.steps);
        fail_memory(study->error);
        return;
    }
    walker.steps->directory = study->steps.directory;
    walker.steps->error = study->error;
    path->segments_are_exact = trace_back(study, &walker) < MOST_SEGMENTS;
    path->start_ns = walker.now_ns;
    path->end_ns = study->until_ns;
    if (!path->segments_are_exact) {
        walker.bin_ns = (path->end_ns - path->start_ns) / MOST_SEGMENTS + 1;
        walker.bin = (struct segment){NULL, path->start_ns, path->start_ns + walker.bin_ns};
    }
    start_segment(&walker);
    read_states(&walker);
    pass_segments(&walker, path->end_ns);
    walk_strand(&walker, path->end_ns);
    steps_close(walker.steps);
    free(walker.steps);
}
