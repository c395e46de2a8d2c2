/* Names of functions as they fit a table or a sentence. */
#pragma once

#include "base/bytes.h"

/* Stands between a label and its caller's in a path. */
#define CALLER_SIGN " < "

struct short_name {
    char text[256];
};

/* A C++ name without its return type, template arguments and parameters: "grid::Field::sum" for
 * "double grid::Field<double>::sum<3>(int) const". Other names stay as they are, if they fit. */
struct short_name short_name(const char *function);
/* Shortens each function of a label such as "solve(int) (grid.cc:42)", or of a path of labels. It
 * replaces the content of `room`, and returns it terminated, or "" if memory runs out. */
const char *short_labels(struct bytes *room, const char *path);
