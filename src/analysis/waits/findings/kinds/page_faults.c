/* Stretches that touch fresh memory in every pass. The kernel counts page faults but does not time
 * them, and a sample shows a fault as time at the instruction that made it. So the time is an
 * estimate, and the function is the one that fits best. */
#include "analysis/waits/findings/cause.h"
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/stretches/functions.h"
#include "base/units.h"

#include <fnmatch.h>

/* With the clearing and freeing of the page; and the most blocked time for one read from disk. */
static const double FAULT_NS = 2000, SLOWEST_MAJOR_FAULT_NS = 1e6;
/* Memory that is touched once, as at the start, has to be. */
enum { LEAST_PASSES = 3 };
/* The part of a stretch from which its faults count, and of the most faults under which a rank
 * shows what the functions take without them. */
static const double NOTABLE_PART = 0.05, QUIET_PART = 0.1;
/* A function that is seen to allocate or free is preferred if it has this part of the most time. */
static const double ALLOCATING_PART = 0.3;

static double faults_of(const struct usage *usage) {
    return usage->amounts[USAGE_MINOR_FAULTS] + usage->amounts[USAGE_MAJOR_FAULTS];
}

static double estimated_ns(const struct stretch *row) {
    const struct usage *usage = &row->sides[OUTSIDE_MPI].usage;
    double ns =
        fmin(faults_of(usage) * FAULT_NS, usage->amounts[USAGE_RUNNING_NS]) +
        fmin(usage->amounts[USAGE_MAJOR_FAULTS] * SLOWEST_MAJOR_FAULT_NS, usage_blocked_ns(usage));
    return row->count >= LEAST_PASSES && ns >= NOTABLE_PART * (double)usage->wall_ns ? ns : 0;
}

struct fault_sum {
    const struct thread_stretches *thread;
    const struct stretch *row; /* with the most */
    double ns, minor, major;
};

static struct fault_sum claim_faults(const struct evidence *evidence, struct cause *cause,
                                     const struct thread_stretches *thread) {
    struct fault_sum sum = {.thread = thread};
    for (size_t at = 0; at < thread->rows.count; at++) {
        const struct stretch *row = &thread->rows.items[at];
        double ns = estimated_ns(row);
        if (ns <= 0)
            continue;
        cause_claim(evidence, cause, thread, row, OUTSIDE_MPI, ns);
        sum.row = sum.row && estimated_ns(sum.row) >= ns ? sum.row : row;
        sum.ns += ns;
        sum.minor += row->sides[OUTSIDE_MPI].usage.amounts[USAGE_MINOR_FAULTS];
        sum.major += row->sides[OUTSIDE_MPI].usage.amounts[USAGE_MAJOR_FAULTS];
    }
    return sum;
}

static bool allocates(struct code code) {
    return code.called &&
           fnmatch("@(*(_|GI_|libc_)@(?(c)free|malloc|calloc|realloc|mmap?(64)|munmap|?(s)brk)|"
                   "operator @(new|delete)*)",
                   code.called, FNM_EXTMATCH) == 0;
}

static const struct stretch *quiet_twin(const struct stretches *stretches,
                                        const struct stretch *row) {
    for (size_t at = 0; at < stretches->timelines->main_count; at++) {
        const struct stretch *twin = stretch_of(stretches->threads.items[at], row->key);
        if (twin && faults_of(&twin->sides[OUTSIDE_MPI].usage) <
                        QUIET_PART * faults_of(&row->sides[OUTSIDE_MPI].usage))
            return twin;
    }
    return NULL;
}

/* By the samples of the stretch with most faults, less those of a rank that has few there. */
static struct code faulting_code(const struct stretches *stretches, const struct stretch *row) {
    struct function_times times = {.stretches = stretches};
    struct sample_list samples = row->sides[OUTSIDE_MPI].samples;
    const struct stretch *twin = quiet_twin(stretches, row);
    if (twin)
        function_times_add(&times, twin->sides[OUTSIDE_MPI].samples, -1);
    function_times_add(&times, samples, 1);
    struct function_time top = function_times_top(&times), allocating = {0};
    for (size_t at = 0; at < samples.count; at++) {
        struct code code = code_of_stack(stretches->code, samples.items[at].stack);
        const struct function_time *time = function_times_find(&times, code.group);
        if (time && time->ns > allocating.ns && allocates(code))
            allocating = *time;
    }
    function_times_free(&times);
    return allocating.ns >= ALLOCATING_PART * top.ns ? allocating.code : top.code;
}

static void describe(struct finding *finding, const struct stretches *stretches,
                     const struct fault_sum *sum) {
    struct texts *texts = finding->texts;
    const char *where = finding->code.label
                            ? texts_format(texts, "most likely in %s", finding->code.label)
                            : stretch_text(stretches, texts, sum->row);
    bool is_disk =
        sum->major * SLOWEST_MAJOR_FAULT_NS > sum->minor * FAULT_NS &&
        2 * usage_blocked_ns(&sum->row->sides[OUTSIDE_MPI].usage) > estimated_ns(sum->row);
    if (!finding->code.label)
        finding->code = code_of_call(stretches->code, sum->row->to.site);
    finding->title = is_disk ? "Memory is read in from disk again and again, by an estimate"
                             : "Fresh memory is touched again and again, by an estimate";
    finding->cause = texts_format(
        texts, "Rank %d takes %s page faults in code that it repeats, %s. They cost about %s.",
        sum->thread->timeline->rank,
        count_label((uint64_t)rounded_ns(sum->minor + sum->major)).text, where,
        duration_label(rounded_ns(sum->ns)).text);
    finding->advice = is_disk ? "Use less memory on each host, or read mapped files in order."
                              : "Allocate the memory once and keep it. With glibc, large values of "
                                "MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ may do that.";
    finding_add_figure(finding, "minor_faults", round(sum->minor));
    finding_add_figure(finding, "major_faults", round(sum->major));
    finding_add_figure(finding, "estimated_ns", sum->ns);
}

void find_page_faults(const struct evidence *evidence, struct ranking *ranking) {
    const struct stretches *stretches = evidence->stretches;
    struct cause cause = {.kind = "page_faults"};
    struct fault_sum worst = {0};
    for (size_t at = 0; at < stretches->threads.count; at++) {
        struct fault_sum sum = claim_faults(evidence, &cause, stretches->threads.items[at]);
        if (sum.ns > worst.ns)
            worst = sum;
    }
    if (!worst.row)
        return;
    cause.code = faulting_code(stretches, worst.row);
    struct finding *finding = offer_cause(evidence, ranking, &cause);
    if (finding)
        describe(finding, stretches, &worst);
}
