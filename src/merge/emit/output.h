/* Only worker 0 sees the file. The others keep their finished sections until it calls for them. */
#pragma once

#include "merge/transport/worker.h"
#include "slog/writer.h"

struct merge_output {
    struct worker *worker;
    struct slog_sink sink;
    struct slog_writer *writer; /* worker 0's */
    struct tape sections;       /* the others' */
};

/* The last three are as in struct merge_request. */
void merge_output_open(struct merge_output *output, struct worker *worker, const char *path,
                       struct name_claim *claim, bool leaves_reserve);
/* Collective. Brings all sections to worker 0, which completes the file unless a worker failed. */
void merge_output_finish(struct merge_output *output, uint64_t *file_size);
/* Removes a file that is not complete. */
void merge_output_free(struct merge_output *output);
