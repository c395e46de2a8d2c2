/* What libFuzzer calls. The build names the harness. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef FUZZ_HARNESS
#define FUZZ_HARNESS fuzz_merged_log
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *problem = FUZZ_HARNESS(data, size);
    if (problem) {
        fprintf(stderr, "broken promise: %s\n", problem);
        abort();
    }
    return 0;
}
