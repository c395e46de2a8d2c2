/* Much time in many tests and nonblocking probes. */
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/findings/unexplained.h"

enum { MANY_POLLS = 1000 };

void find_polling(const struct evidence *evidence, struct ranking *ranking) {
    const struct call_time *time = &evidence->calls->polling;
    int64_t ns = ranking->unexplained->polling_ns;
    bool is_notable = evidence->calls->polls >= MANY_POLLS &&
                      is_share_of_run(evidence->run, (double)ns, NOTABLE_CALL);
    struct finding *finding = offer_finding(ranking, ns, is_notable ? NOTABLE : MINOR);
    if (!finding)
        return;
    finding->kind = "polling";
    finding->title = "Polling takes long, its waits included";
    finding->advice =
        "Poll less often, or wait in a blocking call when there is nothing else to do.";
    finding->figures = OF_POLLING;
    finding_describe_calls(finding, evidence->timelines, time);
    finding->code = code_of_call(evidence->stretches->code, finding->place.site);
}
