#include "analysis/waits/trace/trace.h"

#include "analysis/log_error.h"

#include <stdlib.h>

static void read_names(struct trace *trace) {
    for (uint32_t id = 0; id < trace->name_count; id++) {
        const mpelog_name *name = mpelog_name_at(trace->log, id);
        trace->roles[id] = role_of_name(name);
        trace->has_samples |= name->family == MPELOG_FAMILY_SAMPLE;
        trace->has_regions_by_text |= trace->roles[id].kind == REGION_BY_TEXT;
        if (trace->roles[id].kind == REGION)
            trace->roles[id].region = regions_number(&trace->regions, name->text);
    }
}

bool trace_open(struct trace *trace, mpelog_file *log, const struct wait_request *request,
                struct error *error) {
    struct filter filter = request->filter ? *request->filter : filter_everything();
    filter.from_ns = time_min(time_max(filter.from_ns, -LIMIT_TIME_NS), LIMIT_TIME_NS);
    filter.until_ns = time_max(time_min(filter.until_ns, LIMIT_TIME_NS), filter.from_ns);
    *trace =
        (struct trace){.log = log,
                       .request = request,
                       .error = error,
                       .filter = filter,
                       .end_ns = time_max(time_min(mpelog_run_of(log)->end_ns, LIMIT_TIME_NS), 0),
                       .name_count = mpelog_name_count(log),
                       .regions = {.request = request, .numbers = MAP_OF(uint32_t)}};
    trace->roles = calloc(trace->name_count + 1, sizeof *trace->roles);
    if (!trace->roles)
        return fail_memory(error);
    if (request->change_count > MOST_CHANGES)
        return fail(error, "at most %d changes can be made at once", MOST_CHANGES);
    read_names(trace);
    return lacks_read(log, NULL, &trace->lacks, error) &&
           lacks_read(log, &trace->filter, &trace->lacks_of_selected, error);
}

void trace_close(struct trace *trace) {
    lacks_free(&trace->lacks);
    lacks_free(&trace->lacks_of_selected);
    regions_free(&trace->regions);
    free(trace->roles);
}

bool trace_goes_on(const struct trace *trace, double done) {
    const struct wait_request *request = trace->request;
    log_was_read(trace->log, trace->error);
    if (request->keeps_going && !request->keeps_going(request->context, done < 1 ? done : 1))
        fail(trace->error, "the analysis was cancelled");
    return !trace->error->failed;
}

uint32_t trace_region_of(struct trace *trace, const mpelog_record *state) {
    const struct role *role = &trace->roles[state->name];
    return role->kind == REGION ? role->region : regions_number(&trace->regions, state->text);
}

const char *trace_name(const struct trace *trace, uint32_t name) {
    const mpelog_name *row = mpelog_name_at(trace->log, name);
    return row ? row->text : NULL;
}
