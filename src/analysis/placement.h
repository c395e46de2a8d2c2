/* The table of placement: where each rank could run, and with how many threads. */
#pragma once

#include "base/error.h"
#include "base/text_set.h"
#include "mpelog.h"

struct placement {
    /* By key, with mpelog's own before the variables, and then by rank. They hold only ranks that
     * the run has, and equal texts are equal pointers. */
    ARRAY_OF(mpelog_placement) rows;
    struct text_set texts;
};

/* Free it after a failure too. */
bool placement_read(mpelog_file *log, struct placement *placement, struct error *error);
void placement_free(struct placement *placement);

/* NULL, or 0, if the rank has none. */
const char *placement_text(const struct placement *placement, int32_t rank, const char *key);
double placement_number(const struct placement *placement, int32_t rank, const char *key);
