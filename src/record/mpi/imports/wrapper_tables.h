/* The two tables that the generated wrappers define. */
#pragma once

#include "record/runtime/functions.h"

/* The two ends of one wrapper. The list is sorted by name. */
struct entry_point {
    const char *name;
    void (*wrapper)(void), (*real)(void);
};

struct entry_points {
    const struct entry_point *items;
    size_t count;
};

extern const struct function_list wrapped_functions;
extern const struct entry_points wrapped_entries;
