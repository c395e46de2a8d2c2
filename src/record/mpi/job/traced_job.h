/* What a rank knows of its job. tracing.c fills it as MPI starts; start.c and finish.c
 * begin and end a log with it. */
#pragma once

#include "mpi_transport/network.h"
#include "record/calls/call.h"
#include "settings/settings.h"

/* What rank 0 decides for all. */
struct shared_settings {
    struct settings settings;
    uint64_t run_id;
};

struct traced_job {
    int rank, ranks;
    bool knows_world, is_spawned, is_connected, has_run, logs_calls;
    bool is_reporter; /* it prints what concerns all: rank 0, unless that is untraced */
    void (*warn)(const char *line); /* says it only on that rank */
    struct shared_settings shared;
    struct network network;
    double tick_ns;
    char directory[PATH_MAX];
    /* Annotations may have begun a log before MPI started. This holds it until it is taken over. */
    char early_directory[PATH_MAX];
    bool is_early_directory_told;
};

/* Whether the log that is active belongs to this job. */
bool job_is_tracing(const struct traced_job *job);
/* `name` is the program's choice, or empty. */
void job_choose_output(struct traced_job *job, const char *name);

/* These are collective if the job is connected. */
void job_start_log(struct traced_job *job, struct instant began);
void job_measure_clocks(struct traced_job *job);
/* Ends `finalize`, unless that is NULL, once all ranks have come. `frame` is the program's place on
 * its stack. False if the log could not be written. */
bool job_finish_log(struct traced_job *job, const char *name, struct call *finalize,
                    const void *frame);
