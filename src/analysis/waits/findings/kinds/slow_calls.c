/* Much time in one call, apart from its waits: transfer, file access or MPI's own overhead. */
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/findings/unexplained.h"
#include "analysis/waits/stretches/processors.h"
#include "base/units.h"

/* The calls of one name from one line of the program. */
struct line_calls {
    struct code code;
    int64_t ns;
    double calls, bytes;
};

static struct line_calls slowest_line(const struct stretches *stretches, uint32_t name) {
    struct map lines = MAP_OF(struct line_calls);
    struct line_calls slowest = {0};
    for (size_t index = 0; index < stretches->threads.count; index++) {
        const struct thread_stretches *thread = stretches->threads.items[index];
        for (size_t at = 0; thread->timeline->is_selected && at < thread->rows.count; at++) {
            const struct stretch *row = &thread->rows.items[at];
            if (row->to.call != name)
                continue;
            struct code code = code_of_call(stretches->code, row->to.site);
            struct line_calls *line = map_insert(&lines, (uintptr_t)code.label);
            if (!line) {
                fail_memory(stretches->trace->error);
                break;
            }
            line->code = code;
            add_time(&line->ns, time_max(row->sides[INSIDE_MPI].usage.wall_ns - row->waited_ns, 0));
            line->calls += (double)row->count;
            line->bytes += row->bytes;
            if (line->ns >= slowest.ns)
                slowest = *line;
        }
    }
    map_free(&lines);
    return slowest;
}

static void name_line(struct finding *finding, const struct evidence *evidence, uint32_t name) {
    struct line_calls line = slowest_line(evidence->stretches, name);
    if (!line.code.label)
        return;
    struct label size = size_label((uint64_t)fmin(line.bytes / fmax(line.calls, 1), 0x1p62));
    finding->code = line.code;
    finding->cause = texts_format(
        finding->texts, "%s call%s%s from %s take%s %s, apart from waits.",
        count_label((uint64_t)line.calls).text, line.calls == 1 ? "" : "s",
        line.bytes > 0 ? texts_format(finding->texts, " of %s on average", size.text) : "",
        line.code.label, line.calls == 1 ? "s" : "", duration_label(line.ns).text);
    finding_add_figure(finding, "calls", line.calls);
    finding_add_figure(finding, "in_calls_ns", (double)line.ns);
    if (line.bytes > 0)
        finding_add_figure(finding, "moved_bytes", line.bytes);
}

/* A rank that has no processor looks just like a slow network to its partner. */
static void describe_transfer(struct finding *finding, const struct stretches *stretches) {
    finding->title = "Communication takes long, with no partner seen to be late";
    if (had_processors(stretches)) {
        finding->cause_kind = "transfer";
        finding->advice = "The ranks had their processors. Move less data in fewer calls, or "
                          "overlap the calls with work.";
    } else if (lacks_processors(stretches)) {
        finding->advice = what_to_record(stretches);
    } else {
        finding->advice = "The log does not show whether the ranks had their processors; the "
                          "source usage would. If they had, move less data in fewer calls.";
    }
}

static void choose_words(struct finding *finding, const struct stretches *stretches,
                         const struct role *role) {
    finding->figures = OF_TRANSFER;
    finding->kind = "transfer";
    finding->cause_kind = "unknown";
    if (role->is_io) {
        finding->kind = "io";
        finding->cause_kind = "file_io";
        finding->title = "File access takes long";
        finding->advice =
            "Read and write less, in larger pieces, and check the striping of the file.";
    } else if (role->hides_partner) {
        finding->title = "Calls take long, and the log does not say for whom they wait";
        finding->advice =
            "See on the timeline whether the other ranks come late. If not, move less.";
    } else if (role->communicates) {
        describe_transfer(finding, stretches);
    } else {
        finding->kind = "overhead";
        finding->cause_kind = NULL;
        finding->title = "MPI's bookkeeping takes long";
        finding->advice = "Make this call less often, and keep what it makes for further use.";
        finding->figures = OF_CALLS;
    }
}

void find_slow_calls(const struct evidence *evidence, struct ranking *ranking) {
    for (uint32_t name = 0; name < evidence->trace->name_count; name++) {
        const struct role *role = &evidence->trace->roles[name];
        int64_t ns = ranking->unexplained->call_ns[name];
        struct finding *finding =
            role->is_tracers ? NULL : offer_finding_from_share(ranking, ns, NOTABLE_CALL);
        if (!finding)
            continue;
        choose_words(finding, evidence->stretches, role);
        finding_describe_calls(finding, evidence->timelines, &evidence->calls->by_name[name]);
        name_line(finding, evidence, name);
    }
}
