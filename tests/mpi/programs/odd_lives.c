/* Programs whose logging starts, stops or ends in an unusual way. The argument picks one. */
#include <mpe.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EVENTS = 100000, MESSAGES = 3, STRADDLING_TAG = 1, PLAIN_TAG = 2 };

static int own_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static void pass(int tag, int count) {
    char bytes[MESSAGES + 1] = {0};
    if (own_rank() == 0)
        MPI_Send(bytes, count, MPI_CHAR, 1, tag, MPI_COMM_WORLD);
    else
        MPI_Recv(bytes, sizeof bytes, MPI_CHAR, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* It calls nothing that may cancel it, so it must run to its end. */
static void *log_with_cancel_pending(void *unused) {
    pthread_cancel(pthread_self());
    for (int event = 0; event < EVENTS; event++)
        MPE_Log_event(1, event, NULL);
    return unused;
}

static void cancel_a_thread(void) {
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, log_with_cancel_pending, NULL);
    pthread_join(thread, &result);
    if (result)
        abort();
}

/* One message is sent in the first log and received in the second. */
static void straddle_two_logs(void) {
    if (own_rank() == 0)
        pass(STRADDLING_TAG, 0);
    MPE_Finish_log("first");
    MPE_Init_log();
    if (own_rank() == 1)
        pass(STRADDLING_TAG, 0);
    for (int count = 1; count <= MESSAGES; count++) {
        pass(STRADDLING_TAG, count);
        pass(PLAIN_TAG, count);
    }
}

int main(int argc, char **argv) {
#if defined(MPI_SESSION_NULL)
    MPI_Session session = MPI_SESSION_NULL;
    if (strcmp(argv[1], "session") == 0)
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
#endif
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "cancel") == 0) {
        cancel_a_thread();
    } else if (strcmp(argv[1], "straddle") == 0) {
        straddle_two_logs();
    } else if (strcmp(argv[1], "misuse-and-die") == 0) {
        MPE_Log_send(MESSAGES, 0, 0);
        raise(SIGKILL);
    } else {
        pass(PLAIN_TAG, 1);
    }
#if defined(MPI_SESSION_NULL)
    if (session != MPI_SESSION_NULL)
        MPI_Session_finalize(&session);
#endif
    MPI_Finalize();
    return 0;
}
