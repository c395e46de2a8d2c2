/* Logs your own states, events and arrows beside the MPI calls. Any thread may call these. */
#ifndef MPELOG_MPE_LOG_H
#define MPELOG_MPE_LOG_H

#ifndef CLOG_NOMPI
#include <mpi.h>
#endif

#define MPE_LOG_OK 0
#define MPE_LOG_LOCKED_OUT 1
#define MPE_LOG_NO_MEMORY 2
#define MPE_LOG_FILE_PROB 3
#define MPE_LOG_NOT_INITIALIZED 4
#define MPE_LOG_PACK_FAIL 5

#define MPE_Log_OK MPE_LOG_OK
#define MPE_Log_LOCKED_OUT MPE_LOG_LOCKED_OUT
#define MPE_Log_NO_MEMORY MPE_LOG_NO_MEMORY
#define MPE_Log_FILE_PROB MPE_LOG_FILE_PROB
#define MPE_Log_NOT_INITIALIZED MPE_LOG_NOT_INITIALIZED
#define MPE_Log_PACK_FAIL MPE_LOG_PACK_FAIL

#ifdef __cplusplus
extern "C" {
#endif

/* MPI_Init starts logging and MPI_Finalize merges, so these two are optional. Both are collective
 * over MPI_COMM_WORLD. MPE_Finish_log merges at once into NAME.slog. */
int MPE_Init_log(void);
int MPE_Finish_log(const char *name);
/* 0 before logging starts, 1 while it runs, 2 after it has finished. */
int MPE_Initialized_logging(void);
/* The file that was written, on rank 0; empty until then. */
const char *MPE_Log_merged_logfilename(void);

/* Switch all recording in this process off and on. */
int MPE_Stop_log(void);
int MPE_Start_log(void);

/* Measures the clocks again. Collective; worth calling now and then in a long run. */
int MPE_Log_sync_clocks(void);

/* Hand out unused event numbers. Numbers of your own choice work too. */
int MPE_Log_get_event_number(void);
int MPE_Log_get_state_eventIDs(int *start, int *end);
int MPE_Log_get_solo_eventID(int *event);

/* A state runs from one event number to another. One rank's description serves all, at any time.
 * Colours are X11 names. */
int MPE_Describe_state(int start, int end, const char *name, const char *color);
int MPE_Describe_event(int event, const char *name, const char *color);

/* Logs an event, or the start or end of a state. `text` may be NULL. */
int MPE_Log_event(int event, int data, const char *text);

/* The two ends of an arrow between world ranks. They pair only with each other. */
int MPE_Log_send(int receiver, int tag, int size);
int MPE_Log_receive(int sender, int tag, int size);

#ifdef __cplusplus
}
#endif

#endif
