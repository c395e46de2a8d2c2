/* This folder finds out about the process that we are in, and knows nothing of the log. modules.h
 * tells which libraries lie where, unwinder.h walks a stack, and optional_library.h loads PAPI or
 * libunwind. This file tells what the command line and the launcher say, with no help from MPI. */
#pragma once

#include "base/varint.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The program's name without its directory; for an interpreter, the script's. */
const char *program_name(void);

bool launcher_has_started_others(void);
/* For what one process may say for all. */
bool launcher_counts_this_first(void);

/* The job's ranks on this host. */
struct host_ranks {
    int count;    /* 0 if the launcher does not tell */
    int own;      /* this process's place among them */
    bool are_all; /* the job has no other host */
};

struct host_ranks launcher_host_ranks(void);
/* The launcher's process on this host, where each rank has a socket to it, as in MPICH. Else -1. */
pid_t launcher_process(void);
/* The same on all hosts of a job, and in no other job that runs. 0 if the launcher is unknown. */
uint64_t launcher_job_key(void);
/* "openmpi", "hydra", "pals" or "srun"; NULL if it is none of these. */
const char *launcher_name(void);
/* The scheduler's id of this job, or NULL. */
const char *launcher_job_id(void);
/* The scheduler's id of the job array of which this job is a task. Empty if it is none. */
struct span launcher_job_array(void);
