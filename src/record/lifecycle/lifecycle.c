#include "record/lifecycle/lifecycle.h"

#include "record/lifecycle/run_control.h"
#include "record/output/output_claim.h"
#include "record/output/output_name.h"

static _Atomic enum logging_phase phase;
static bool has_finished_before;
static int64_t began_ns; /* on the wall clock */
static struct name_claim output;

enum logging_phase logging_phase(void) {
    return phase;
}

void logging_begin(void) {
    if (has_finished_before)
        run_define((struct clog_definition){.type = CLOG_DEFINE_RESUMPTION});
    run_save_definitions();
    began_ns = realtime_ns();
    phase = LOGGING_ACTIVE;
}

void logging_end(void) {
    run_stop();
    phase = LOGGING_FINISHED;
    has_finished_before = true;
}

void logging_choose_output(const struct settings *settings, const char *name,
                           enum claim_policy claim) {
    const char *prefix = settings->logfile_prefix;
    output = (struct name_claim){0};
    output_path(*prefix ? prefix : name, output.path);
    /* A second stretch of logging must not replace the first one's log. */
    bool repeats = has_finished_before && (*prefix || !*name);
    /* Of a name that comes at the end, only the file's age tells whether it is another job's. */
    int64_t replaces_before_ns = phase == LOGGING_ACTIVE ? began_ns : INT64_MAX;
    if (claim != CLAIM_NOTHING)
        output_claim(&output, claim == CLAIM_NEW || repeats ? INT64_MIN : replaces_before_ns);
}

struct name_claim *logging_output(void) {
    return &output;
}
