/* Much time in one call, apart from its waits: transfer, file access or MPI's own overhead. */
#include "analysis/waits/findings/kinds.h"

static void choose_words(struct finding *finding, const struct role *role) {
    finding->figures = OF_TRANSFER;
    if (role->is_io) {
        finding->kind = "io";
        finding->title = "File access takes long";
        finding->advice =
            "Read and write less, in larger pieces, and check the striping of the file.";
    } else if (role->hides_partner) {
        finding->kind = "transfer";
        finding->title = "Calls take long, and the log does not say for whom they wait";
        finding->advice =
            "See on the timeline whether the other ranks come late. If not, move less.";
    } else if (role->communicates) {
        finding->kind = "transfer";
        finding->title = "Communication takes long, with no partner seen to be late";
        finding->advice = "Move less data in fewer calls, or overlap the calls with work.";
    } else {
        finding->kind = "overhead";
        finding->title = "MPI's bookkeeping takes long";
        finding->advice = "Make this call less often, and keep what it makes for further use.";
        finding->figures = OF_CALLS;
    }
}

void find_slow_calls(const struct evidence *evidence, struct ranking *ranking) {
    for (uint32_t name = 0; name < evidence->trace->name_count; name++) {
        const struct role *role = &evidence->trace->roles[name];
        const struct call_time *time = &evidence->calls->by_name[name];
        struct finding *finding =
            role->is_tracers ? NULL : offer_finding_from_share(ranking, time->ns, NOTABLE_CALL);
        if (!finding)
            continue;
        choose_words(finding, role);
        finding_describe_calls(finding, evidence->timelines, time);
    }
}
