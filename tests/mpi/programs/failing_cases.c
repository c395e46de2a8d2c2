/* Calls that fail and return. After each, a good message on the same channel must still pair. */
#include "paired_cases.h"

static void observe_error(const char *what, int code) {
    int class;
    MPI_Error_class(code, &class);
    observe(what, class);
}

static void handle_error(MPI_Comm *failed, int *code, ...) {
    observe_error(*failed == comm ? "handler" : "other_handler", *code);
}

/* Errors that belong to no communicator go to one of the predefined two. */
static void catch_errors(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(handle_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
}

static void pass_good_message(void) {
    if (rank == 0)
        send_letter(7, 0);
    else
        receive_letter(0, 0);
}

static void fail_with_bad_arguments(void) {
    int *data = inboxes[0];
    observe_error("rank", MPI_Send(data, 1, MPI_INT, 2, 0, comm));
    observe_error("any", MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm));
    observe_error("tag", MPI_Send(data, 1, MPI_INT, peer, -5, comm));
    observe_error("count", MPI_Send(data, -1, MPI_INT, peer, 0, comm));
    observe_error("type", MPI_Send(data, 1, MPI_DATATYPE_NULL, peer, 0, comm));
    observe_error("comm", MPI_Send(data, 1, MPI_INT, peer, 0, MPI_COMM_NULL));
    observe_error("isend", MPI_Isend(data, -1, MPI_INT, peer, 0, comm, requests));
    observe_error("recv", MPI_Recv(data, -1, MPI_INT, peer, 0, comm, statuses));
    observe_error("irecv", MPI_Irecv(data, -1, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests));
    observe_error("init", MPI_Recv_init(data, -1, MPI_INT, peer, 0, comm, requests));
    observe_error("sendrecv", MPI_Sendrecv(data, 1, MPI_INT, peer, 0, inboxes[1], -1, MPI_INT, peer,
                                           0, comm, statuses));
    observe_error("waitall", MPI_Waitall(-1, requests, statuses));
    observe_error("free", MPI_Request_free(&(MPI_Request){MPI_REQUEST_NULL}));
    pass_good_message();
}

static void errors_return(void) {
    catch_errors();
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    fail_with_bad_arguments();
}

static void error_handler(void) {
    catch_errors();
    fail_with_bad_arguments();
}

/* Messages that are too long for their receives leave no id in the buffer for certain. */
static int send_too_long(void) {
    return shared_id(rank == 0 ? send_letter(3, 0) : 0);
}

static void post_too_short(int index, int source) {
    MPI_Irecv(inboxes[index], 1, MPI_INT, source, 0, comm, &requests[index]);
}

static void truncation(void) {
    MPI_Message message;
    catch_errors();
    int ids[] = {send_too_long(), send_too_long(), send_too_long()};
    if (rank == 1) {
        observe_error("recv", MPI_Recv(inboxes[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                                       MPI_STATUS_IGNORE));
        note_received(ids[0], "failed");
        post_too_short(0, MPI_ANY_SOURCE);
        observe_error("wait", MPI_Wait(requests, MPI_STATUS_IGNORE));
        note_received(ids[1], "failed");
        MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
        observe_error("mrecv", MPI_Mrecv(inboxes[0], 1, MPI_INT, &message, MPI_STATUS_IGNORE));
        note_received(ids[2], "failed");
    }
    pass_good_message();
}

enum { WAITALL, TESTALL, WAITSOME, TESTSOME, WAITANY, TESTANY, FORMS, BATCH = 4 };

static int complete_in_form(int form, MPI_Status *several) {
    int flag, count, indices[BATCH];
    switch (form) {
    case WAITALL:
        return MPI_Waitall(BATCH, requests, several);
    case TESTALL:
        return MPI_Testall(BATCH, requests, &flag, several);
    case WAITSOME:
        return MPI_Waitsome(BATCH, requests, &count, indices, several);
    case TESTSOME:
        return MPI_Testsome(BATCH, requests, &count, indices, several);
    case WAITANY:
        return MPI_Waitany(BATCH, requests, indices, statuses);
    default:
        return MPI_Testany(BATCH, requests, indices, &flag, statuses);
    }
}

/* Every other receive is too short. All have their messages before the first call. */
static void complete_mixed_batch(int form, MPI_Status *several) {
    int ids[BATCH], left = BATCH;
    for (int index = 0; rank == 1 && index < BATCH; index++)
        if (index % 2)
            post_too_short(index, 0);
        else
            post_inbox(index, 0, 0);
    for (int index = 0; index < BATCH; index++)
        ids[index] = send_too_long();
    pass_good_message();
    while (rank == 1 && left > 0) {
        memset(statuses, 0, sizeof statuses);
        observe_error("result", complete_in_form(form, several));
        for (int index = 0; index < BATCH; index++) {
            observe_error("status", statuses[index].MPI_ERROR);
            observe("is_null", requests[index] == MPI_REQUEST_NULL);
            if (ids[index] && requests[index] == MPI_REQUEST_NULL) {
                note_received(ids[index], index % 2 ? "failed" : "");
                ids[index] = 0;
                left--;
            }
        }
    }
}

static void error_in_status(void) {
    catch_errors();
    for (int form = WAITALL; form <= TESTSOME; form++)
        complete_mixed_batch(form, statuses);
}

static void error_in_ignored_status(void) {
    catch_errors();
    for (int form = WAITALL; form <= TESTSOME; form++)
        complete_mixed_batch(form, MPI_STATUSES_IGNORE);
}

/* Open MPI frees every failed request of the array, though it reports only one. */
static void error_in_any(void) {
    catch_errors();
    complete_mixed_batch(WAITANY, NULL);
    complete_mixed_batch(TESTANY, NULL);
    pass_good_message();
}

/* Open MPI frees a persistent request that fails, and hands its handle out again. */
static void failed_persistent(void) {
    catch_errors();
    for (int turn = 0; turn <= 2 * FORMS; turn++) {
        if (rank == 1) {
            MPI_Recv_init(inboxes[0], 1, MPI_INT, 0, 0, comm, requests);
            MPI_Start(requests);
        }
        int id = send_too_long();
        pass_good_message();
        if (rank == 1) {
            MPI_Status *several = turn % 2 ? statuses : MPI_STATUSES_IGNORE;
            observe("turn", turn);
            int result = turn < 2 * FORMS ? complete_in_form(turn / 2, several)
                                          : MPI_Wait(requests, MPI_STATUS_IGNORE);
            observe_error("result", result);
            /* Open MPI's MPI_Testany tells nobody of this failure. */
            note_received(id, turn / 2 == TESTANY && result == MPI_SUCCESS ? "" : "failed");
            observe("is_null", requests[0] == MPI_REQUEST_NULL);
            if (requests[0] != MPI_REQUEST_NULL)
                MPI_Request_free(requests);
            MPI_Recv_init(inboxes[0], 1, MPI_INT, MPI_PROC_NULL, 0, comm, requests);
            MPI_Start(requests);
            MPI_Wait(requests, MPI_STATUS_IGNORE);
            MPI_Request_free(requests);
        }
    }
    pass_good_message();
}

/* Asking after the request would raise an error that the program never sees. */
static void freed_truncated(void) {
    catch_errors();
    if (rank == 1)
        post_too_short(0, 0);
    send_too_long();
    pass_good_message();
    if (rank == 1)
        observe_error("free", MPI_Request_free(requests));
}

static void cancel_and_free_truncated(void) {
    if (rank == 1)
        post_too_short(0, 0);
    send_too_long();
    pass_good_message();
    if (rank == 1) {
        MPI_Cancel(requests);
        observe_error("free", MPI_Request_free(requests));
    }
}

static void cancelled_truncated(void) {
    catch_errors();
    cancel_and_free_truncated();
}

static void cancelled_truncated_fatally(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    cancel_and_free_truncated();
}

/* Only MPICH can tell these handles from good ones. A bad type is an error of the call's
 * communicator, so it must not reach the world's handler. */
static void invalid_handles(void) {
#ifdef MPICH_VERSION
    MPI_Comm freed, stale, made;
    catch_errors();
    MPI_Comm_dup(comm, &freed);
    stale = freed;
    MPI_Comm_free(&freed);
    observe_error("freed", MPI_Send(inboxes[0], 1, MPI_INT, peer, 0, stale));
    observe_error("group", MPI_Comm_create_group(comm, (MPI_Group)12345, 0, &made));
    observe_error("garbage", MPI_Barrier((MPI_Comm)12345));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    observe_error("type", MPI_Send(inboxes[0], 1, (MPI_Datatype)12345, peer, 0, comm));
    observe_error("no_type",
                  MPI_Recv(inboxes[0], 1, (MPI_Datatype)MPI_SUM, peer, 0, comm, statuses));
#endif
    pass_good_message();
}

#define HANDLER(number)                                                                            \
    static void handler_##number(MPI_Comm *failed, int *code, ...) {                               \
        (void)failed, (void)code;                                                                  \
        observe("handler", number);                                                                \
    }
#define TWELVE(each)                                                                               \
    each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10)       \
        each(11)
#define ADDRESS(number) handler_##number,
TWELVE(HANDLER)

static void many_handlers(void) {
    static MPI_Comm_errhandler_function *const functions[] = {TWELVE(ADDRESS)};
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++) {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(functions[index], &handler);
        MPI_Comm_set_errhandler(comm, handler);
        MPI_Errhandler_free(&handler);
        observe_error("send", MPI_Send(inboxes[0], -1, MPI_INT, peer, 0, comm));
    }
    pass_good_message();
}

static void send_from_handler(MPI_Comm *failed, int *code, ...) {
    (void)failed;
    observe_error("handler", *code);
    send_letter(2, 0);
}

static void handler_that_sends(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(send_from_handler, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    if (rank == 0)
        observe_error("send", MPI_Send_init(inboxes[0], -1, MPI_INT, 1, 0, comm, requests));
    else
        receive_letter(0, 0);
    pass_good_message();
}

int main(int argc, char **argv) {
    (void)argc;
    static const struct test_case cases[] = {CASE(errors_return),
                                             CASE(error_handler),
                                             CASE(truncation),
                                             CASE(error_in_status),
                                             CASE(error_in_ignored_status),
                                             CASE(error_in_any),
                                             CASE(failed_persistent),
                                             CASE(freed_truncated),
                                             CASE(cancelled_truncated),
                                             CASE(cancelled_truncated_fatally),
                                             CASE(invalid_handles),
                                             CASE(many_handlers),
                                             CASE(handler_that_sends)};
    return run_cases(cases, sizeof cases / sizeof *cases, argv);
}
