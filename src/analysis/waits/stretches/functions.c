#include "analysis/waits/stretches/functions.h"

static bool add_sample(struct function_times *times, struct code code, double ns, double samples) {
    times->numbers.value_size = sizeof(uint32_t);
    times->lines.value_size = sizeof(double);
    uint32_t *number = map_insert(&times->numbers, (uintptr_t)code.group);
    if (number && !*number && ARRAY_PUSH(times->list, (struct function_time){.code = code}))
        *number = (uint32_t)times->list.count;
    double *line_ns = map_insert(&times->lines, (uintptr_t)code.label);
    if (!number || !*number || !line_ns)
        return false;
    struct function_time *sum = &times->list.items[*number - 1];
    sum->ns += ns;
    sum->gross_ns += fabs(ns);
    sum->samples += samples;
    *line_ns += ns;
    if (*line_ns > sum->line_ns) {
        sum->line_ns = *line_ns;
        sum->code = code;
    }
    return true;
}

void function_times_add(struct function_times *times, struct sample_list samples, double weight) {
    for (size_t at = 0; at < samples.count; at++) {
        const struct sample_sum *one = &samples.items[at];
        struct code code = code_of_stack(times->stretches->code, one->stack);
        if (code.group && code.owner != OWNER_LOGGING &&
            !add_sample(times, code, weight * (double)one->ns, one->count))
            fail_memory(times->stretches->trace->error);
    }
}

const struct function_time *function_times_find(const struct function_times *times,
                                                const char *group) {
    const uint32_t *number = map_find(&times->numbers, (uintptr_t)group);
    return number && *number ? &times->list.items[*number - 1] : NULL;
}

struct function_time function_times_top(const struct function_times *times) {
    struct function_time top = {0};
    for (size_t at = 0; at < times->list.count; at++)
        if (times->list.items[at].ns > top.ns)
            top = times->list.items[at];
    return top;
}

void function_times_free(struct function_times *times) {
    ARRAY_FREE(times->list);
    map_free(&times->numbers);
    map_free(&times->lines);
}

const char *call_site_text(const struct stretches *stretches, struct texts *texts,
                           struct call_site call) {
    const char *name = trace_name(stretches->trace, call.call);
    const char *label = code_of_call(stretches->code, call.site).label;
    return name && label ? texts_format(texts, "%.100s in %.300s", name, label) : name;
}

const char *stretch_text(const struct stretches *stretches, struct texts *texts,
                         const struct stretch *row) {
    const char *from = call_site_text(stretches, texts, row->from),
               *to = call_site_text(stretches, texts, row->to);
    if (from && from == to)
        return texts_format(texts, "between two calls of %s", to);
    if (from && to)
        return texts_format(texts, "between %s and %s", from, to);
    return from || to ? texts_format(texts, "%s %s", to ? "before" : "after", to ? to : from)
                      : "outside MPI";
}
