/* Adds up samples by the program's function, and names stretches for people. */
#pragma once

#include "analysis/waits/stretches/stretches.h"
#include "analysis/waits/texts.h"

struct function_time {
    struct code code; /* of its line with the most time */
    double ns, samples;
    double gross_ns; /* with no weight below 0 */
    double line_ns;  /* of that line */
};

/* Starts as zeros but for the first. */
struct function_times {
    const struct stretches *stretches;
    ARRAY_OF(struct function_time) list;
    struct map numbers, lines;
};

/* Adds their time, times `weight`. With a negative one, the sums become differences. Samples with
 * no function of the program's are left out, and so is mpelog's work. */
void function_times_add(struct function_times *times, struct sample_list samples, double weight);
/* NULL if the group has none. */
const struct function_time *function_times_find(const struct function_times *times,
                                                const char *group);
/* The one with the most time, or zeros if none is above 0. */
struct function_time function_times_top(const struct function_times *times);
void function_times_free(struct function_times *times);

/* "MPI_Recv in solve (grid.c:42)", or as much of that as is known. */
const char *call_site_text(const struct stretches *stretches, struct texts *texts,
                           struct call_site call);
/* "between MPI_Recv in ... and MPI_Send in ...", or "before ..." for a thread's first. */
const char *stretch_text(const struct stretches *stretches, struct texts *texts,
                         const struct stretch *row);
