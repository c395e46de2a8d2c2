/* A library that is loaded only when a source asks for it, and then stays. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct optional_function {
    const char *name;
    void *pointer; /* to the variable that gets its address */
};

/* Its names stay its own, and are bound at once so that a signal handler can use it. */
bool optional_library_load(const char *file, const struct optional_function *functions,
                           size_t count, struct error *error);
