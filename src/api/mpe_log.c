#include "mpi/tracing.h"

#include <stdio.h>

#pragma GCC visibility push(default)
#include "mpe_log.h"
#pragma GCC visibility pop

/* The ranges that MPE hands out. A counter that runs into the next range jumps past it. */
enum { FIRST_STATE_NUMBER = 600, FIRST_SOLO_NUMBER = 5000, STATE_NUMBER_JUMP = 1 << 30 };

static atomic_int next_state_number = FIRST_STATE_NUMBER, next_solo_number = FIRST_SOLO_NUMBER;

static bool is_active(void) {
    if (tracing_phase() == TRACING_NOT_STARTED)
        run_count(CLOG_CALLS_OUTSIDE_LOGGING);
    return tracing_phase() == TRACING_ACTIVE;
}

/* Before MPI_Init there is nothing to do: that call starts logging. */
int MPE_Init_log(void) {
    int is_finalized = 0;
    if (tracing_start())
        gates_stop(false);
    PMPI_Finalized(&is_finalized);
    return is_finalized ? MPE_LOG_NOT_INITIALIZED : MPE_LOG_OK;
}

int MPE_Finish_log(const char *name) {
    if (tracing_phase() == TRACING_NOT_STARTED && !is_active())
        return MPE_LOG_NOT_INITIALIZED;
    return tracing_finish(name) ? MPE_LOG_OK : MPE_LOG_FILE_PROB;
}

int MPE_Initialized_logging(void) {
    return (int)tracing_phase();
}

const char *MPE_Log_merged_logfilename(void) {
    return tracing_output();
}

static int set_stopped(bool is_stopped) {
    if (!is_active())
        return MPE_LOG_NOT_INITIALIZED;
    gates_stop(is_stopped);
    if (is_stopped)
        run_note_pause();
    return MPE_LOG_OK;
}

int MPE_Stop_log(void) {
    return set_stopped(true);
}

int MPE_Start_log(void) {
    return set_stopped(false);
}

int MPE_Log_sync_clocks(void) {
    if (!is_active())
        return MPE_LOG_NOT_INITIALIZED;
    tracing_sync_clocks();
    return MPE_LOG_OK;
}

int MPE_Log_get_event_number(void) {
    int number = next_state_number++;
    return number < FIRST_SOLO_NUMBER ? number : number + STATE_NUMBER_JUMP;
}

static int refuse_argument(void) {
    run_count(CLOG_BAD_ARGUMENTS);
    return MPE_LOG_OK;
}

static void define(enum clog_definition_type type, int number, int end_number, const char *name,
                   const char *color) {
    run_define((struct clog_definition){
        .type = type,
        .numbers = {[DESCRIPTION_NUMBER] = number, [DESCRIPTION_END_NUMBER] = end_number},
        .texts = {[DESCRIPTION_NAME] = span_of(name), [DESCRIPTION_COLOR] = span_of(color)}});
}

int MPE_Log_get_state_eventIDs(int *start, int *end) {
    if (!start || !end)
        return refuse_argument();
    *start = MPE_Log_get_event_number();
    *end = MPE_Log_get_event_number();
    define(CLOG_DEFINE_STATE, *start, *end, NULL, NULL);
    return MPE_LOG_OK;
}

int MPE_Log_get_solo_eventID(int *event) {
    if (!event)
        return refuse_argument();
    *event = next_solo_number++;
    return MPE_LOG_OK;
}

static int describe(enum clog_definition_type type, int number, int end_number, const char *name,
                    const char *color) {
    if (!is_active())
        return MPE_LOG_NOT_INITIALIZED;
    char by_number[32];
    snprintf(by_number, sizeof by_number, "%s %d", type == CLOG_DEFINE_STATE ? "state" : "event",
             number);
    define(type, number, end_number, name && *name ? name : by_number, color);
    return MPE_LOG_OK;
}

int MPE_Describe_state(int start, int end, const char *name, const char *color) {
    return describe(CLOG_DEFINE_STATE, start, end, name, color);
}

int MPE_Describe_event(int event, const char *name, const char *color) {
    return describe(CLOG_DEFINE_EVENT, event, 0, name, color);
}

__attribute__((flatten)) int MPE_Log_event(int event, int data, const char *text) {
    if (UNLIKELY(!events_are_logged()))
        return is_active() ? MPE_LOG_OK : MPE_LOG_NOT_INITIALIZED;
    log_event(event, data, text, FRAME);
    return MPE_LOG_OK;
}

static int log_arrow_end(bool is_send, int peer, int tag, int size) {
    if (!is_active())
        return MPE_LOG_NOT_INITIALIZED;
    struct call call;
    if (peer == MPI_PROC_NULL ||
        !call_begin(&call, CLOG_FUNCTION_ARROW, gate_of(CLOG_FUNCTION_ARROW), false, FRAME, NULL))
        return MPE_LOG_OK;
    if (peer < 0 || (uint32_t)peer >= call.thread->run->spool.identity.ranks)
        return refuse_argument();
    call.signature.what |= CLOG_PEER | CLOG_TAG | CLOG_COMM | (uint64_t)CLOG_LANE_BY_HAND << 32 |
                           (is_send ? CLOG_SENDS : 0);
    call.signature.where = clog_where(peer, tag);
    call_set_bytes(&call, size > 0 ? size : 0);
    uint64_t now = ticks_now();
    clog_put_call(&call.thread->writer, call.signature, now, now);
    if (!is_send)
        clog_put_operation(&call.thread->writer, CLOG_RECEIVED, call.signature);
    call_finish(&call);
    return MPE_LOG_OK;
}

int MPE_Log_send(int receiver, int tag, int size) {
    return log_arrow_end(true, receiver, tag, size);
}

int MPE_Log_receive(int sender, int tag, int size) {
    return log_arrow_end(false, sender, tag, size);
}
