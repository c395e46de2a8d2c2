/* The calls that start, pause and end the trace. */
#pragma once

#include "base/hash.h"
#include "record/mpi/job/sessions.h"

int hook_init(unsigned function, int *argc, char ***argv);
int hook_init_thread(unsigned function, int *argc, char ***argv, int required, int *provided);
int hook_finalize(unsigned function);
int hook_pcontrol(unsigned function, int level);
#if defined(MPI_SESSION_NULL)
int hook_session_init(unsigned function, MPI_Info info, MPI_Errhandler handler,
                      MPI_Session *session);
#endif
