/* The program's functions that have most of the samples outside MPI. */
#include "analysis/waits/figures/figures.h"
#include "analysis/waits/stretches/functions.h"

void report_hot_functions(struct wait_report *report, const struct measurements *measured) {
    const struct stretches *stretches = &measured->stretches;
    struct function_times functions = {.stretches = stretches};
    double all_ns = 0;
    for (size_t index = 0; index < stretches->threads.count; index++) {
        const struct thread_stretches *thread = stretches->threads.items[index];
        if (!thread->timeline->is_selected)
            continue;
        all_ns += (double)thread->sampled_ns[OUTSIDE_MPI] + (double)thread->sampled_ns[INSIDE_MPI];
        for (size_t at = 0; at < thread->rows.count; at++)
            function_times_add(&functions, thread->rows.items[at].sides[OUTSIDE_MPI].samples, 1);
    }
    keyed_times order = {0};
    for (size_t at = 0; at < functions.list.count; at++)
        times_add(&order, at, rounded_ns(functions.list.items[at].ns), measured->trace->error);
    times_sort(&order);
    for (size_t at = 0; functions.list.items && at < order.count && at < HOT_FUNCTIONS; at++) {
        const struct function_time *one = &functions.list.items[order.items[at].key];
        report->hot_functions[report->hot_function_count++] = (struct hot_function){
            texts_keep(&report->texts, one->code.group), texts_keep(&report->texts, one->code.site),
            order.items[at].ns, share_of(one->ns, all_ns)};
    }
    free(order.items);
    function_times_free(&functions);
}
