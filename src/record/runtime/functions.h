/* The table of the calls that can be logged. A record names its call by the index in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_FUNCTIONS = 2048 };

struct function {
    const char *name;
    uint8_t family;  /* enum mpelog_family */
    bool is_tracked; /* later messages cannot be paired without it */
};

/* The first rows of the table of functions, in the order of clog/format.h. */
#define OWN_FUNCTIONS                                                                              \
    {"mpelog flush", MPELOG_FAMILY_TRACER, false}, {"MPE_Log_send", MPELOG_FAMILY_SEND, true}, {   \
        "MPE_Log_sync_clocks", MPELOG_FAMILY_TRACER, false                                         \
    }

struct function_list {
    const struct function *items;
    size_t count;
};
