/* The interval log interface of MPE1 (SLOG-1), which here writes and reads mpelog's logs. Link with
 * -lslog; no MPI is needed. doc/reference/slog-api.md is the manual.
 *
 * Unless a comment says otherwise, an int result is SLOG_SUCCESS, or SLOG_FAIL with a line on
 * standard error. One thread at a time may use a stream or a record. */
#ifndef MPELOG_SLOG_H
#define MPELOG_SLOG_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int SLOG_int32;
typedef unsigned char SLOG_bit, SLOG_uint8, SLOG_bebit_t, SLOG_bebits_t, SLOG_cpuID_t;
typedef unsigned short SLOG_uint16, SLOG_bytesize_t, SLOG_rectype_t, SLOG_intvltype_t,
    SLOG_nodeID_t, SLOG_N_assocs_t, SLOG_N_args_t, SLOG_N_vtrargs_t;
typedef unsigned int SLOG_uint32, SLOG_threadID_t, SLOG_iaddr, SLOG_iaddr_t, SLOG_assoc_t,
    SLOG_arg_t, SLOG_OSprocessID_t, SLOG_OSthreadID_t, SLOG_appID_t;
typedef unsigned long long SLOG_uint64, SLOG_fptr;
typedef double SLOG_time, SLOG_starttime_t, SLOG_duration_t, SLOG_statbintype; /* in seconds */

#define SLOG SLOG_STREAM *
#define SLOG_Irec SLOG_intvlrec_t *

#define SLOG_SUCCESS 1
#define SLOG_FAIL (-1)
#define SLOG_EOF (-2)
#define SLOG_TRUE 1
#define SLOG_FALSE 0

#define errfile stderr
#define outfile stdout

#define SLOG_STRING_LEN 35
#define SLOG_time_NULL (-1.0)
#define SLOG_fptr_NULL 0
#define SLOG_iaddr_NULL 0

#define fmt_itype_t "%hu"
#define fmt_rtype_t "%hu"
#define fmt_bebit_t "%hu"
#define fmt_nodeID_t "%hu"
#define fmt_cpuID_t "%hu"
#define fmt_Nassocs_t "%hu"
#define fmt_Nargs_t "%hu"
#define fmt_thID_t "%u"
#define fmt_assoc_t "%u"
#define fmt_arg_t "%u"
#define fmt_ui32 "%u"
#define fmt_time "%21.17f"
#define fmt_stime_t "%21.17f"
#define fmt_dura_t "%21.17f"
#define fmt_iaddr_t "%x"

/* Each begins a range of 64 rectypes. DIAG is a state and OFFDIAG an arrow. A STATIC record has as
 * many associations and arguments as its definition says, and a DYNAMIC one any number. */
#define SLOG_RECTYPE_DYNAMIC_DIAG 0
#define SLOG_RECTYPE_STATIC_DIAG 64
#define SLOG_RECTYPE_DYNAMIC_OFFDIAG 128
#define SLOG_RECTYPE_STATIC_OFFDIAG 192

/* SLOG_typesz[min_IntvlRec] is the bytesize of the smallest record. */
enum { min_IntvlRec };
extern const SLOG_uint32 SLOG_typesz[];

typedef struct SLOG_stream SLOG_STREAM;

typedef struct {
    SLOG_nodeID_t node; /* the rank, in mpelog's terms */
    SLOG_cpuID_t cpu;
    SLOG_threadID_t thread;
} SLOG_taskID_t;

typedef struct {
    SLOG_bytesize_t bytesize; /* what it counts for in a frame; 0 if it is empty */
    SLOG_rectype_t rectype;
    SLOG_intvltype_t intvltype;
    SLOG_bebit_t bebits[2]; /* whether the interval begins, and whether it ends, with this piece */
    SLOG_starttime_t starttime;
    SLOG_duration_t duration;
    SLOG_taskID_t origID, destID;
    SLOG_iaddr_t instr_addr;
    SLOG_N_assocs_t N_assocs;
    SLOG_assoc_t *assocs;
    struct SLOG_vectors *vectors; /* private: see SLOG_Irec_GetArgs */
} SLOG_intvlrec_t;

typedef struct {
    SLOG_intvltype_t intvltype;
    SLOG_bebit_t bebits[2];
    SLOG_N_assocs_t Nassocs;
    SLOG_N_args_t Nargs;
    SLOG_int32 used;
} SLOG_recdef_t;

typedef struct {
    SLOG_intvltype_t intvltype;
    SLOG_bebit_t bebits[2];
    char classtype[SLOG_STRING_LEN], label[SLOG_STRING_LEN], color[SLOG_STRING_LEN];
    char **arg_labels;
    SLOG_int32 used;
} SLOG_intvlinfo_t;

/* Writing goes: open, settings, thread table, profile, definitions, records, close. */

/* NULL on failure. The file appears when the stream is closed. */
SLOG_STREAM *SLOG_OpenOutputStream(const char *filename);
/* Frees the stream, also if it fails. */
int SLOG_CloseOutputStream(SLOG_STREAM *slog);

int SLOG_SetMaxNumOfFramesPerDir(SLOG_STREAM *slog, SLOG_uint32 frames);
int SLOG_SetFrameByteSize(SLOG_STREAM *slog, SLOG_uint32 bytes);
int SLOG_SetFrameReservedSpace(SLOG_STREAM *slog, SLOG_uint32 bytes);
/* Call exactly one of these two before the first record. */
int SLOG_SetIncreasingStarttimeOrder(SLOG_STREAM *slog);
int SLOG_SetIncreasingEndtimeOrder(SLOG_STREAM *slog);
int SLOG_SetPreviewName(SLOG_STREAM *slog, const char *filename);
int SLOG_SetPreviewStatisticsSize(SLOG_STREAM *slog, SLOG_uint32 bins);

int SLOG_TTAB_Open(SLOG_STREAM *slog);
int SLOG_TTAB_AddThreadInfo(SLOG_STREAM *slog, SLOG_nodeID_t node, SLOG_threadID_t thread,
                            SLOG_OSprocessID_t pid, SLOG_OSthreadID_t tid, SLOG_appID_t app);
int SLOG_TTAB_Close(SLOG_STREAM *slog);

int SLOG_PROF_Open(SLOG_STREAM *slog);
/* The names of the arguments follow, as Nargs strings. */
int SLOG_PROF_AddIntvlInfo(SLOG_STREAM *slog, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                           SLOG_bebit_t bebit_1, const char *classtype, const char *label,
                           const char *color, SLOG_N_args_t Nargs, ...);
int SLOG_PROF_AddIntvlInfoWithArray(SLOG_STREAM *slog, SLOG_intvltype_t intvltype,
                                    SLOG_bebit_t bebit_0, SLOG_bebit_t bebit_1,
                                    const char *classtype, const char *label, const char *color,
                                    SLOG_N_args_t Nargs, char **arg_strs);
int SLOG_PROF_Close(SLOG_STREAM *slog);
/* Closes the profile, and allows so many calls of SLOG_PROF_AddExtraIntvlInfo. */
int SLOG_PROF_SetExtraNumOfIntvlInfos(SLOG_STREAM *slog, SLOG_uint32 slots);
int SLOG_PROF_AddExtraIntvlInfo(SLOG_STREAM *slog, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                                SLOG_bebit_t bebit_1, const char *classtype, const char *label,
                                const char *color);

int SLOG_RDEF_Open(SLOG_STREAM *slog);
int SLOG_RDEF_AddRecDef(SLOG_STREAM *slog, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                        SLOG_bebit_t bebit_1, SLOG_N_assocs_t Nassocs, SLOG_N_args_t Nargs);
int SLOG_RDEF_Close(SLOG_STREAM *slog);
/* Closes the definitions, and allows so many calls of SLOG_RDEF_AddExtraRecDef. */
int SLOG_RDEF_SetExtraNumOfRecDefs(SLOG_STREAM *slog, SLOG_uint32 slots);
int SLOG_RDEF_AddExtraRecDef(SLOG_STREAM *slog, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                             SLOG_bebit_t bebit_1, SLOG_N_assocs_t Nassocs, SLOG_N_args_t Nargs);

/* These four work on the caller's own structures. Nothing that prints adds a newline. */
void SLOG_RecDef_Assign(SLOG_recdef_t *recdef, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                        SLOG_bebit_t bebit_1, SLOG_N_assocs_t Nassocs, SLOG_N_args_t Nargs);
void SLOG_IntvlInfo_Assign(SLOG_intvlinfo_t *info, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                           SLOG_bebit_t bebit_1, const char *classtype, const char *label,
                           const char *color);
void SLOG_RecDef_Print(const SLOG_recdef_t *recdef, FILE *out);
void SLOG_IntvlInfo_Print(const SLOG_intvlinfo_t *info, FILE *out);

/* Both give NULL on failure. */
SLOG_intvlrec_t *SLOG_Irec_Create(void);
SLOG_intvlrec_t *SLOG_Irec_Copy(const SLOG_intvlrec_t *irec);
void SLOG_Irec_Free(SLOG_intvlrec_t *irec);
/* Starts the record afresh. For an arrow, the destination's node, cpu and thread follow. */
int SLOG_Irec_SetMinRec(SLOG_intvlrec_t *irec, SLOG_rectype_t rectype, SLOG_intvltype_t intvltype,
                        SLOG_bebit_t bebit_0, SLOG_bebit_t bebit_1, SLOG_starttime_t starttime,
                        SLOG_duration_t duration, SLOG_nodeID_t node, SLOG_cpuID_t cpu,
                        SLOG_threadID_t thread, SLOG_iaddr_t instr_addr, ...);
int SLOG_Irec_SetDestTaskLabel(SLOG_intvlrec_t *irec, SLOG_nodeID_t node, SLOG_cpuID_t cpu,
                               SLOG_threadID_t thread);
int SLOG_Irec_SetAssocs(SLOG_intvlrec_t *irec, const SLOG_STREAM *slog, SLOG_N_assocs_t count,
                        const SLOG_assoc_t *assocs);
/* Sets the one vector of a static record, and appends one to a dynamic record. */
int SLOG_Irec_SetArgs(SLOG_intvlrec_t *irec, const SLOG_STREAM *slog, SLOG_N_args_t count,
                      const SLOG_arg_t *args);
int SLOG_Irec_ReserveSpace(SLOG_STREAM *slog, SLOG_rectype_t rectype, SLOG_intvltype_t intvltype,
                           SLOG_bebit_t bebit_0, SLOG_bebit_t bebit_1, SLOG_starttime_t starttime);
/* The caller keeps the record. */
int SLOG_Irec_ToOutputStream(SLOG_STREAM *slog, const SLOG_intvlrec_t *irec);
int SLOG_Irec_Print(const SLOG_intvlrec_t *irec, FILE *out);
/* These three give SLOG_TRUE or SLOG_FALSE. */
int SLOG_Irec_IsEmpty(const SLOG_intvlrec_t *irec);
int SLOG_Irec_IsConsistent(const SLOG_intvlrec_t *irec);
int SLOG_Irec_IsEqualTo(const SLOG_intvlrec_t *left, const SLOG_intvlrec_t *right);

/* Opens any of mpelog's merged logs. NULL on failure. */
SLOG_STREAM *SLOG_OpenInputStream(const char *filename);
int SLOG_CloseInputStream(SLOG_STREAM *slog);
/* Gives each record once; it lasts until the next call. With NULL, *status is SLOG_EOF or
 * SLOG_FAIL. */
const SLOG_intvlrec_t *SLOG_Irec_FromInputStream(SLOG_STREAM *slog, int *status);
/* For an arrow, three pointers follow for the destination's node, cpu and thread. */
int SLOG_Irec_GetMinRec(const SLOG_intvlrec_t *irec, SLOG_rectype_t *rectype,
                        SLOG_intvltype_t *intvltype, SLOG_bebit_t *bebit_0, SLOG_bebit_t *bebit_1,
                        SLOG_starttime_t *starttime, SLOG_duration_t *duration, SLOG_nodeID_t *node,
                        SLOG_cpuID_t *cpu, SLOG_threadID_t *thread, SLOG_iaddr_t *instr_addr, ...);
/* Gives their number, or SLOG_EOF and as many as fit. */
int SLOG_Irec_GetAssocs(const SLOG_intvlrec_t *irec, SLOG_N_assocs_t capacity,
                        SLOG_assoc_t *assocs);
/* Does the same for the next vector. After the last it gives 0, and starts over. After SLOG_EOF, a
 * call with more capacity gets that vector again. */
int SLOG_Irec_GetArgs(const SLOG_intvlrec_t *irec, SLOG_N_args_t capacity, SLOG_arg_t *args);

#ifdef __cplusplus
}
#endif

#endif
