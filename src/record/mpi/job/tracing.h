/* The trace of an MPI job. The wrappers of MPI_Init and MPI_Finalize come in here, and a merged log
 * comes out at the end.
 *
 * At init the ranks get a private communicator (mpi/handshake). Over it start.c spreads rank 0's
 * settings, opens the rank logs and measures the clocks (clock_sync.h). At the end finish.c
 * measures them again, finds out which ranks have a log (log_summary.h), and merges. A rank without
 * that communicator runs alone: it logs as usual, and leaves the merge to `mpelog merge`. */
#pragma once

#include "record/calls/call.h"
#include "record/mpi/imports/import_slots.h"

#include <mpi.h>

/* Also before a session, as the ranks may meet there. */
void tracing_before_init(void);
/* MPI_Init, which was entered at `began`, has succeeded. It is logged as `function`. */
void tracing_after_init(unsigned function, struct instant began);
/* True once if MPE_Init_log had to start MPI, which the program's MPI_Init then need not do. */
bool tracing_hands_over_mpi(void);
/* Starts, or starts again after a finish. Collective. It starts MPI if nobody has. False if MPI
 * is no longer running. */
bool tracing_start(void);
/* Merges now, into `name` unless that is empty. Collective. False if no log was written. */
bool tracing_finish(const char *name);
void tracing_sync_clocks(void);
/* The merge runs inside MPI_Finalize, and ends this call itself. */
void tracing_before_finalize(struct call *finalize);

/* A program that has only sessions has no point at which all ranks meet. */
void tracing_start_alone(unsigned function, struct instant began, int rank, int ranks);
/* Runs when the process exits. */
void tracing_at_exit(void);
/* Keeps the library out of a program that uses another MPI. */
void tracing_disable(void);
