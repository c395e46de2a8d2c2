/* Picks the few losses that are worth a look. */
#include "analysis/waits/finding.h"

enum { MOST_FINDINGS = 5, MANY_POLLS = 1000 };

/* Shares of the run. Below the first, all waiting together is the noise of any machine. */
static const double NOTABLE_WAITING = 0.05, NOTABLE_WAIT = 0.01, NOTABLE_TRACER = 0.05,
                    NOTABLE_IN_ALL = 0.2;
/* So is twice as much, if the ranks work about as long as each other. */
static const double EVEN_LOAD = 0.975;

struct candidate {
    const struct loss *loss;
    const struct expense *expense; /* that has the loss, if it is no wait */
};

struct shortlist {
    struct candidate items[MOST_FINDINGS + 1];
    int count;
    struct candidate largest; /* of all that were considered */
};

static void consider(struct shortlist *list, struct candidate candidate, bool is_notable) {
    int64_t ns = candidate.loss->ns;
    if (ns <= 0)
        return;
    if (!list->largest.loss || ns > list->largest.loss->ns)
        list->largest = candidate;
    if (!is_notable)
        return;
    int at = list->count;
    for (; at > 0 && list->items[at - 1].loss->ns < ns; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = candidate;
    list->count += list->count < MOST_FINDINGS;
}

static void add_loss(struct loss *sum, struct loss *part) {
    add_time(&sum->ns, part->ns);
    presumed_add(&sum->presumed, &part->presumed);
    sum->region = sum->region == part->region ? sum->region : NO_REGION;
    sum->site = sum->site == part->site ? sum->site : 0;
    sum->places++;
    *part = (struct loss){.added_to = sum->added_to};
}

/* Those of one kind and call that are each too small for a finding may make one together. */
static void join_small_losses(struct study *study, double least_ns) {
    struct map firsts = MAP_OF(struct loss *);
    for (size_t at = 0; at < study->losses.count; at++) {
        struct loss *loss = &study->losses.items[at];
        if ((double)loss->ns >= least_ns)
            continue;
        struct loss **first = map_insert(&firsts, loss_key(loss));
        if (!first)
            fail_memory(study->error);
        else if (*first)
            add_loss(*first, loss);
        else
            *first = loss;
    }
    map_free(&firsts);
}

/* Much waiting in many small pieces is still reported, by its largest. */
static void consider_waits(const struct report *report, bool is_even, struct shortlist *list) {
    struct study *study = report->study;
    double all_ns = 0, least_ns = 0;
    join_small_losses(study, NOTABLE_WAIT * report->base_ns);
    for (size_t at = 0; at < study->losses.count; at++) {
        double ns = (double)study->losses.items[at].ns;
        all_ns += ns;
        least_ns = ns > least_ns ? ns : least_ns;
    }
    bool is_much = all_ns >= (is_even ? 2 : 1) * NOTABLE_WAITING * report->base_ns;
    if (least_ns > NOTABLE_WAIT * report->base_ns)
        least_ns = NOTABLE_WAIT * report->base_ns;
    for (size_t at = 0; at < study->losses.count; at++) {
        const struct loss *loss = &study->losses.items[at];
        consider(list, (struct candidate){loss, NULL}, is_much && (double)loss->ns >= least_ns);
    }
}

static uint32_t kind_of_expense(const struct role *role) {
    return role->is_io           ? FILE_ACCESS
           : role->hides_partner ? HIDDEN_PARTNER
           : role->communicates  ? TRANSFER
                                 : OVERHEAD;
}

static void consider_expenses(const struct report *report, struct shortlist *list) {
    struct study *study = report->study;
    double least_ns = NOTABLE_CALL * report->base_ns;
    for (uint32_t name = 0; name < study->name_count; name++) {
        struct expense *expense = &study->own_times[name];
        expense->loss.kind = kind_of_expense(&study->roles[name]);
        if (!study->roles[name].is_tracers)
            consider(list, (struct candidate){&expense->loss, expense},
                     (double)expense->loss.ns >= least_ns);
    }
    study->polling.loss.kind = POLLING;
    consider(list, (struct candidate){&study->polling.loss, &study->polling},
             study->polls >= MANY_POLLS && (double)study->polling.loss.ns >= least_ns);
}

/* In flushes and calls that returned, or waiting for the last rank to finish. */
static double lost_ns(const struct study *study) {
    double ns = 0;
    for (size_t at = 0; at < study->strands.count; at++) {
        const struct strand *strand = study->strands.items[at];
        if (counts_as_rank(strand->main) && strand->life != UNBORN)
            ns += (double)(strand_mpi_ns(study, strand) - strand->unreturned.mpi_ns);
    }
    for (size_t at = 0; at < study->losses.count; at++)
        if (study->losses.items[at].pattern == WAIT_AT_FINALIZE)
            ns += (double)study->losses.items[at].ns;
    return ns;
}

static json_t *describe(struct report *report, struct candidate candidate) {
    return candidate.expense                ? describe_expense(report, candidate.expense)
           : candidate.loss->kind == TRACER ? describe_tracing(report)
                                            : describe_wait(report, candidate.loss);
}

json_t *report_findings(struct report *report, double load_balance) {
    struct shortlist list = {.count = 0};
    consider_waits(report, load_balance >= EVEN_LOAD, &list);
    consider_expenses(report, &list);
    struct loss tracer = {.kind = TRACER, .ns = report->tracer_ns};
    consider(&list, (struct candidate){&tracer, NULL},
             (double)tracer.ns >= NOTABLE_TRACER * report->base_ns);
    /* A low efficiency is never without a finding. */
    if (list.count == 0 && list.largest.loss &&
        lost_ns(report->study) >= NOTABLE_IN_ALL * report->base_ns)
        list.items[list.count++] = list.largest;
    /* This comes first however short it is, as the log need not show how long it lasted. */
    json_t *findings = json_array(), *unreturned = describe_unreturned(report);
    if (unreturned)
        report_append(report, findings, unreturned);
    for (int at = 0; at < list.count && json_array_size(findings) < MOST_FINDINGS; at++)
        report_append(report, findings, describe(report, list.items[at]));
    return findings;
}
