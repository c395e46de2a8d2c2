/* Questions about the objects that are loaded in this process, RTLD_LOCAL ones included. */
#pragma once

#include "record/preload/mark.h"

#include <link.h>
#include <stdbool.h>

struct definition {
    void *address; /* NULL if there is none */
    const struct link_map *object;
};

/* The definition that a call would reach past the shims. Its object then stays loaded. */
struct definition definition_after_shims(const char *name);
bool some_object_has_mark(enum mark mark);
bool some_object_path_contains(const char *text);
/* The soname, or else the path. */
const char *object_name(const struct link_map *object);
