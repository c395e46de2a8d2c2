#include "analysis/waits/attribution/steps.h"

#include "base/files.h"

#include <stdlib.h>
#include <unistd.h>

enum { STEPS_A_CHUNK = 4096, CHUNK_SIZE = STEPS_A_CHUNK * sizeof(struct step) };

static void store_top(struct steps *steps) {
    if (!steps->has_file) {
        steps->file = file_open_scratch(steps->directory);
        steps->has_file = steps->file >= 0;
    }
    if (!steps->has_file || !file_write_at(steps->file, steps->top.items, CHUNK_SIZE,
                                           steps->stored_chunks++ * CHUNK_SIZE))
        fail_errno(steps->error, "cannot write scratch data in %s", steps->directory);
    steps->top.count = 0;
}

void steps_push(struct steps *steps, struct step step) {
    if (steps->top.count == STEPS_A_CHUNK)
        store_top(steps);
    if (!ARRAY_PUSH(steps->top, step))
        fail_memory(steps->error);
}

bool steps_pop(struct steps *steps, struct step *step) {
    if (steps->error->failed || (steps->top.count == 0 && steps->stored_chunks == 0))
        return false;
    if (steps->top.count == 0) {
        if (!file_read_at(steps->file, steps->top.items, CHUNK_SIZE,
                          --steps->stored_chunks * CHUNK_SIZE))
            return fail_errno(steps->error, "cannot read scratch data in %s", steps->directory);
        steps->top.count = STEPS_A_CHUNK;
    }
    *step = steps->top.items[--steps->top.count];
    return true;
}

void steps_close(struct steps *steps) {
    if (steps->has_file)
        close(steps->file);
    free(steps->top.items);
    *steps = (struct steps){0};
}
