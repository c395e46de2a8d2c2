/* A stack of steps from one thread to another. All but its top is in a scratch file. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

/* At `at_ns`, timeline `to` could go on because timeline `from` had come so far. */
struct step {
    int64_t at_ns;
    uint32_t from, to;
};

/* Starts as zeros but for the first two. */
struct steps {
    const char *directory;
    struct error *error;
    bool has_file;
    int file;
    uint64_t stored_chunks;
    ARRAY_OF(struct step) top;
};

void steps_push(struct steps *steps, struct step step);
/* False when none is left, and after a failure. */
bool steps_pop(struct steps *steps, struct step *step);
/* Leaves zeros. */
void steps_close(struct steps *steps);
