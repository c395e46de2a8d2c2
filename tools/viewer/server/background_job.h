/* An answer that reads the whole log. A child process works on it, so that the timeline stays
 * quick, and its memory is returned afterwards. */
#pragma once

#include "answers.h"

#include <sys/types.h>

/* Starts with `work` alone, which may keep the share that is done in `*done`. */
struct background_job {
    bool (*work)(struct viewer *viewer, volatile double *done);
    struct job_status *status; /* shared with the child */
    pid_t child;
    int file;
};

/* Starts the work if need be. Answers with its result, or with {"working": SHARE} until then. */
bool background_job_answer(struct background_job *job, struct viewer *viewer);
void background_job_end(struct background_job *job);
