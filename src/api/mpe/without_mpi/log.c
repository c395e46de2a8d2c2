/* For -lmpe_nompi: the process is rank 0 of every communicator. */
#include "api/mpe/exports.h"
#include "api/mpe/manual.h"
#include "record/calls/call_filter.h"
#include "record/lifecycle/serial.h"

int MPE_Init_log(void) {
    serial_start();
    call_filter_set_stopped(false);
    return MPE_LOG_OK;
}

int MPE_Finish_log(const char *name) {
    return manual_finish(serial_finish, name);
}

int MPE_Log_sync_clocks(void) {
    return manual_is_active() ? MPE_LOG_OK : MPE_LOG_NOT_INITIALIZED;
}

static int log_arrow_end(bool is_send, int peer, int tag, int size) {
    if (!manual_is_active())
        return MPE_LOG_NOT_INITIALIZED;
    return manual_log_arrow_end(
        (struct arrow_end){.is_send = is_send, .peer = peer, .tag = tag, .size = size});
}

int MPE_Log_send(int receiver, int tag, int size) {
    return log_arrow_end(true, receiver, tag, size);
}

int MPE_Log_receive(int sender, int tag, int size) {
    return log_arrow_end(false, sender, tag, size);
}

int MPE_Log_comm_send(MPI_Comm comm, int receiver, int tag, int size) {
    (void)comm;
    return log_arrow_end(true, receiver, tag, size);
}

int MPE_Log_comm_receive(MPI_Comm comm, int sender, int tag, int size) {
    (void)comm;
    return log_arrow_end(false, sender, tag, size);
}
