/* So many small messages that the cost of each, and not their bytes, takes the time. */
#include "analysis/waits/findings/cause.h"
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/stretches/functions.h"
#include "analysis/waits/stretches/processors.h"
#include "base/units.h"

enum {
    MOST_BYTES = 1024,
    LEAST_MESSAGES = 10000,
    LONGEST_NS = 100000, /* for a call, less its waits; a longer one has another cause */
    WAIT_FOR_LATENCY = 2 /* a reply waits for the way there. Any more is a late partner */
};

/* The small messages of one line. */
struct line {
    struct call_site site;
    double messages, bytes, ns;
};

struct search {
    const struct evidence *evidence;
    struct map lines;           /* of struct line, by the address of a label and the call */
    struct map large_functions; /* of bool, by the address of a group: they send large ones too */
    struct line all;
    struct cause cause;
};

static uint32_t family_of(const struct search *search, const struct stretch *row) {
    const mpelog_name *name = mpelog_name_at(search->evidence->trace->log, row->to.call);
    return name && row->count > 0 ? name->family : MPELOG_FAMILY_OTHER;
}

/* A barrier or a fence has no bytes. */
static bool sends(const struct search *search, const struct stretch *row) {
    uint32_t family = family_of(search, row);
    return row->has_bytes && (family == MPELOG_FAMILY_SEND ||
                              (row->bytes > 0 && (family == MPELOG_FAMILY_COLLECTIVE ||
                                                  family == MPELOG_FAMILY_ONE_SIDED)));
}

static bool is_large(const struct stretch *row) {
    return row->bytes > MOST_BYTES * (double)row->count;
}

static struct code code_of(const struct search *search, const struct stretch *row) {
    return code_of_call(search->evidence->stretches->code, row->to.site);
}

static bool note_large(struct search *search, const struct thread_stretches *thread,
                       const struct stretch *row) {
    (void)thread;
    return !sends(search, row) || !is_large(row) ||
           map_insert(&search->large_functions, (uintptr_t)code_of(search, row).group);
}

/* The log may not say how much a call receives or completes. Then its function tells. */
static bool takes_small(const struct search *search, const struct stretch *row) {
    uint32_t family = family_of(search, row);
    if (family != MPELOG_FAMILY_RECEIVE && family != MPELOG_FAMILY_WAIT)
        return false;
    if (row->has_bytes)
        return !is_large(row);
    return !map_find(&search->large_functions, (uintptr_t)code_of(search, row).group);
}

static bool claim_small(struct search *search, const struct thread_stretches *thread,
                        const struct stretch *row) {
    double count = (double)row->count;
    double own_ns = fmax((double)(row->sides[INSIDE_MPI].usage.wall_ns - row->waited_ns), 0);
    bool is_send = sends(search, row);
    if (own_ns > LONGEST_NS * count || (is_send ? is_large(row) : !takes_small(search, row)))
        return true;
    double ns = own_ns + fmin((double)row->waited_ns, WAIT_FOR_LATENCY * own_ns);
    cause_claim(search->evidence, &search->cause, thread, row, INSIDE_MPI, ns);
    search->all.ns += ns;
    if (!is_send)
        return true;
    struct line *line =
        map_insert(&search->lines, (uintptr_t)code_of(search, row).label * 31 + row->to.call);
    if (line)
        *line =
            (struct line){row->to, line->messages + count, line->bytes + row->bytes, line->ns + ns};
    search->all.messages += count;
    return line;
}

static void visit_rows(struct search *search,
                       bool (*visit)(struct search *search, const struct thread_stretches *thread,
                                     const struct stretch *row)) {
    const struct stretches *stretches = search->evidence->stretches;
    for (size_t at = 0; at < stretches->threads.count; at++) {
        const struct thread_stretches *thread = stretches->threads.items[at];
        for (size_t row = 0; thread->timeline->is_selected && row < thread->rows.count; row++)
            if (!visit(search, thread, &thread->rows.items[row]))
                fail_memory(search->evidence->trace->error);
    }
}

static struct line busiest_line(const struct search *search) {
    struct line best = {0};
    FOR_EACH_VALUE(const struct line, line, &search->lines)
        if (line->ns > best.ns || (line->ns == best.ns && line->site.site <= best.site.site))
            best = *line;
    return best;
}

static void describe(struct finding *finding, const struct search *search, struct line line) {
    const struct evidence *evidence = search->evidence;
    struct texts *texts = finding->texts;
    double size = line.bytes / line.messages, each_ns = search->all.ns / search->all.messages;
    bool is_collective = evidence->trace->roles[line.site.call].shape != NOT_COLLECTIVE;
    finding->title = "Many small messages take long";
    finding->cause = texts_format(
        texts, "%s messages of %s come from %s%s. Each takes %s inside MPI.",
        count_label((uint64_t)line.messages).text, size_label((uint64_t)round(size)).text,
        call_site_text(evidence->stretches, texts, line.site),
        line.messages < search->all.messages
            ? texts_format(texts, ", and %s small ones from other lines",
                           count_label((uint64_t)(search->all.messages - line.messages)).text)
            : "",
        duration_label(rounded_ns(each_ns)).text);
    finding->advice = is_collective
                          ? "Put several values into one collective call, or make it less often."
                          : "Pack the values for one rank into one message.";
    finding->figures |= OF_TRANSFER;
    finding_add_figure(finding, "messages", line.messages);
    finding_add_figure(finding, "message_bytes", size);
    finding_add_figure(finding, "all_messages", search->all.messages);
    finding_add_figure(finding, "message_ns", each_ns);
}

void find_small_messages(const struct evidence *evidence, struct ranking *ranking) {
    /* A message then takes as long as its partner waits for a processor. */
    if (lacks_processors(evidence->stretches))
        return;
    struct search search = {.evidence = evidence,
                            .lines = MAP_OF(struct line),
                            .large_functions = MAP_OF(bool),
                            .cause = {.kind = "small_messages"}};
    visit_rows(&search, note_large);
    visit_rows(&search, claim_small);
    struct line line = busiest_line(&search);
    if (search.all.messages >= LEAST_MESSAGES && line.messages > 0) {
        search.cause.code = code_of_call(evidence->stretches->code, line.site.site);
        struct finding *finding = offer_cause(evidence, ranking, &search.cause);
        if (finding)
            describe(finding, &search, line);
    }
    free(search.cause.claims.items);
    map_free(&search.lines);
    map_free(&search.large_functions);
}
