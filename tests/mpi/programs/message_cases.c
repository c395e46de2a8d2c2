/* The ways to send and receive whose pairing is certain. */
#include "paired_cases.h"

static void send_letters(int count, int tag_step) {
    for (int index = 0; rank == 0 && index < count; index++)
        send_letter(index + 1, index * tag_step);
}

static void wildcards(void) {
    send_letters(4, 1);
    if (rank == 0)
        return;
    receive_letter(MPI_ANY_SOURCE, 2);
    post_inbox(0, 0, MPI_ANY_TAG);
    post_inbox(1, MPI_ANY_SOURCE, MPI_ANY_TAG);
    MPI_Recv(inboxes[2], 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &statuses[2]);
    note_inbox(2);
    MPI_Waitall(2, requests, statuses);
    note_inbox(0);
    note_inbox(1);
    for (int index = 0; index < 3; index++)
        observe_status(&statuses[index]);
}

static void ignored_statuses(void) {
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* or gcc takes it for an empty array */
    send_letters(4, 1);
    if (rank == 0)
        return;
    for (int index = 0; index < 3; index++)
        post_inbox(index, MPI_ANY_SOURCE, MPI_ANY_TAG);
    receive_letter(MPI_ANY_SOURCE, MPI_ANY_TAG);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    note_inbox(1);
    MPI_Waitall(3, requests, ignored);
    note_inbox(0);
    note_inbox(2);
}

static void out_of_order(void) {
    send_letters(5, 0);
    for (int index = 0; rank == 1 && index < 5; index++)
        post_inbox(index, index % 2 ? MPI_ANY_SOURCE : 0, 0);
    for (int index = 5; rank == 1 && index-- > 0;) {
        MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
        note_inbox(index);
    }
}

enum { WAIT, TEST, WAITANY, TESTANY, WAITSOME, TESTSOME, WAITALL, TESTALL, COMPLETION_FORMS };

/* Of the three requests, only the last can be active. */
static void complete_in_form(int form) {
    int flag = 1, count = 1, indices[3] = {2};
    memset(statuses, 0, sizeof statuses);
    do {
        if (form == WAIT)
            MPI_Wait(&requests[2], statuses);
        else if (form == TEST)
            MPI_Test(&requests[2], &flag, statuses);
        else if (form == WAITANY)
            MPI_Waitany(3, requests, indices, statuses);
        else if (form == TESTANY)
            MPI_Testany(3, requests, indices, &flag, statuses);
        else if (form == WAITSOME)
            MPI_Waitsome(3, requests, &count, indices, statuses);
        else if (form == TESTSOME)
            MPI_Testsome(3, requests, &count, indices, statuses);
        else if (form == WAITALL)
            MPI_Waitall(3, requests, statuses);
        else
            MPI_Testall(3, requests, &flag, statuses);
    } while (!flag || count == 0);
    observe("done", count);
    observe("index", indices[0]);
    observe_status(&statuses[form >= WAITALL ? 2 : 0]);
}

static void completion_forms(void) {
    send_letters(COMPLETION_FORMS, 1);
    if (rank == 0)
        return;
    MPI_Recv_init(inboxes[1], 1, MPI_INT, 0, 0, comm, &requests[1]);
    for (int form = 0; form < COMPLETION_FORMS; form++) {
        post_inbox(2, MPI_ANY_SOURCE, MPI_ANY_TAG);
        complete_in_form(form);
        note_inbox(2);
        complete_in_form(form);
    }
    MPI_Waitall(0, NULL, statuses);
    MPI_Request_free(&requests[1]);
}

static void persistent(void) {
    int *letter = new_letter(3);
    MPI_Ssend_init(letter, 3, MPI_INT, peer, 4, comm, &requests[0]);
    MPI_Recv_init(inboxes[1], 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[1]);
    for (int turn = 0; turn < 4; turn++) {
        *letter = *new_letter(1);
        if (turn % 2) {
            MPI_Startall(2, requests);
        } else {
            MPI_Start(&requests[1]);
            MPI_Start(&requests[0]);
        }
        note_letter(letter, 3, 4);
        MPI_Waitall(2, requests, statuses);
        note_inbox(1);
        observe_status(&statuses[1]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Nothing is received until all is sent, so Open MPI hands back another handle at each restart. */
static void restarted_while_under_way(void) {
    enum { SENDERS = 3, TURNS = 4, COUNT = 5000 };
    static char attached[SENDERS * TURNS * (COUNT * sizeof(int) + MPI_BSEND_OVERHEAD)];
    int *letters[SENDERS], counts[SENDERS] = {COUNT, 1, COUNT};
    MPI_Buffer_attach(attached, sizeof attached);
    for (int index = 0; rank == 0 && index < SENDERS; index++) {
        letters[index] = new_letter(counts[index]);
        MPI_Bsend_init(letters[index], counts[index], MPI_INT, peer, 7, comm, &requests[index]);
    }
    for (int turn = 0; rank == 0 && turn < TURNS; turn++) {
        for (int index = 0; index < SENDERS; index++)
            *letters[index] = *new_letter(1);
        if (turn % 2)
            MPI_Startall(SENDERS, requests);
        for (int index = 0; index < SENDERS; index++) {
            if (turn % 2 == 0)
                MPI_Start(&requests[index]);
            note_letter(letters[index], counts[index], 7);
        }
        MPI_Waitall(SENDERS, requests, statuses);
    }
    for (int index = 0; rank == 0 && index < SENDERS; index++)
        MPI_Request_free(&requests[index]);
    if (rank == 0)
        send_letter(2, 7);
    MPI_Barrier(comm);
    for (int index = 0; rank == 1 && index <= SENDERS * TURNS; index++)
        receive_letter(0, 7);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void cancelled_receives(void) {
    if (rank == 1) {
        post_inbox(0, 0, 0);
        post_inbox(1, MPI_ANY_SOURCE, MPI_ANY_TAG);
        post_inbox(2, MPI_ANY_SOURCE, MPI_ANY_TAG);
        MPI_Recv_init(inboxes[3], 9, MPI_INT, 0, 0, comm, &requests[3]);
        MPI_Start(&requests[3]);
        for (int index = 0; index < 4; index++)
            MPI_Cancel(&requests[index]);
        MPI_Request_free(&requests[2]);
        MPI_Waitall(4, requests, statuses);
        int is_cancelled;
        MPI_Test_cancelled(&statuses[0], &is_cancelled);
        REQUIRE(is_cancelled);
    }
    MPI_Barrier(comm);
    send_letters(3, 0);
    if (rank == 0)
        return;
    MPI_Start(&requests[3]);
    MPI_Wait(&requests[3], MPI_STATUS_IGNORE);
    note_inbox(3);
    MPI_Request_free(&requests[3]);
    post_inbox(0, 0, 0);
    await_unseen(requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], statuses);
    note_inbox(0);
    observe_status(statuses);
    receive_letter(0, 0);
}

static void freed_send(void) {
    for (int count = 1; rank == 0 && count <= LONG_COUNT; count += LONG_COUNT - 1) {
        int *letter = new_letter(count);
        MPI_Issend(letter, count, MPI_INT, peer, 0, comm, requests);
        note_letter(letter, count, 0);
        MPI_Request_free(requests);
    }
    MPI_Barrier(comm);
    send_letters(1, 0);
    for (int index = 0; rank == 1 && index < 3; index++)
        receive_letter(0, 0);
}

static void get_status(void) {
    send_letters(2, 0);
    if (rank == 0)
        return;
    post_inbox(0, MPI_ANY_SOURCE, MPI_ANY_TAG);
    for (int flag = 0; !flag;)
        MPI_Request_get_status(requests[0], &flag, statuses);
    note_inbox(0);
    observe_status(statuses);
    MPI_Request_get_status(requests[0], &(int){0}, MPI_STATUS_IGNORE);
    MPI_Wait(requests, statuses);
    observe_status(statuses);
    receive_letter(0, 0);
}

static void matched_probes(void) {
    MPI_Message first, second;
    send_letters(3, 0);
    if (rank == 0)
        return;
    MPI_Probe(0, 0, comm, statuses);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &first, statuses);
    observe_status(statuses);
    for (int flag = 0; !flag;)
        MPI_Improbe(0, 0, comm, &flag, &second, MPI_STATUS_IGNORE);
    receive_letter(0, 0);
    MPI_Imrecv(inboxes[1], 9, MPI_INT, &second, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    note_inbox(1);
    MPI_Mrecv(inboxes[0], 9, MPI_INT, &first, statuses);
    note_inbox(0);
    observe_status(statuses);
}

static void sendrecv(void) {
    int *letter = new_letter(2 + rank);
    MPI_Sendrecv(letter, 2 + rank, MPI_INT, peer, rank, inboxes[0], 9, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, comm, statuses);
    note_letter(letter, 2 + rank, rank);
    note_inbox(0);
    observe_status(statuses);
    letter = new_letter(5);
    inboxes[0][0] = *letter;
    MPI_Sendrecv_replace(inboxes[0], 5, MPI_INT, peer, rank, peer, peer, comm, MPI_STATUS_IGNORE);
    note_letter(letter, 5, rank);
    note_inbox(0);
}

static void proc_null(void) {
    MPI_Message message;
    int *letter = new_letter(1);
    MPI_Send(letter, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
    MPI_Recv(inboxes[0], 1, MPI_INT, MPI_PROC_NULL, 0, comm, statuses);
    observe_status(statuses);
    MPI_Isend(letter, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
    post_inbox(1, MPI_PROC_NULL, MPI_ANY_TAG);
    MPI_Send_init(letter, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[2]);
    MPI_Recv_init(inboxes[3], 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[3]);
    MPI_Startall(2, &requests[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(inboxes[4], 1, MPI_INT, &message, &requests[4]);
    MPI_Waitall(5, requests, statuses);
    MPI_Request_free(&requests[2]);
    MPI_Request_free(&requests[3]);
    MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(inboxes[4], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Sendrecv(letter, 1, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 0, inboxes[0], 1, MPI_INT,
                 rank == 1 ? 0 : MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    if (rank == 0)
        note_letter(letter, 1, 0);
    else
        note_inbox(0);
}

static void self_sends(void) {
    peer = rank;
    post_inbox(0, rank, 0);
    send_letter(1, 0);
    int *letter = new_letter(LONG_COUNT);
    MPI_Isend(letter, LONG_COUNT, MPI_INT, rank, 0, comm, &requests[1]);
    note_letter(letter, LONG_COUNT, 0);
    receive_letter(MPI_ANY_SOURCE, 0);
    MPI_Waitall(2, requests, statuses);
    note_inbox(0);
    letter = new_letter(2);
    MPI_Sendrecv(letter, 2, MPI_INT, 0, 0, inboxes[0], 2, MPI_INT, 0, 0, MPI_COMM_SELF, statuses);
    note_sent(*letter, 2 * sizeof(int), 0, 0, MPI_COMM_SELF);
    note_inbox(0);
}

/* Each type is freed while in use, and its handle comes back with another size. */
static void freed_types(void) {
    for (int blocks = 2; blocks < 7; blocks++) {
        MPI_Datatype type;
        int *letter = new_letter(4 * blocks);
        MPI_Type_vector(blocks, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Irecv(inboxes[0], 3, type, peer, 0, comm, &requests[0]);
        MPI_Send_init(letter, 2, type, peer, 0, comm, &requests[1]);
        MPI_Type_free(&type);
        MPI_Start(&requests[1]);
        note_letter(letter, 2 * blocks, 0);
        MPI_Waitall(2, requests, statuses);
        note_inbox(0);
        observe_status(statuses);
        MPI_Request_free(&requests[1]);
    }
}

/* Bit 0 of a turn hides the send, bit 1 the posting, and bit 2 the completion. */
static void pauses(void) {
    for (int turn = 0; turn < 16; turn++) {
        pause_log(turn & (1 << rank));
        if (rank == 0) {
            send_letter(turn + 1, 0);
            continue;
        }
        post_inbox(0, MPI_ANY_SOURCE, MPI_ANY_TAG);
        pause_log(turn & 4);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        note_inbox(0);
    }
    pause_log(false);
}

#if MPI_VERSION >= 4
/* Two pairs of requests share an envelope with each other and with an ordinary message. */
static void partitioned(void) {
    for (int pair = 0; pair < 2; pair++)
        if (rank == 0)
            MPI_Psend_init(inboxes[pair], 2, 3 + pair, MPI_INT, 1, 0, comm, MPI_INFO_NULL,
                           &requests[pair]);
        else
            MPI_Precv_init(inboxes[pair], 2, 3 + pair, MPI_INT, 0, 0, comm, MPI_INFO_NULL,
                           &requests[pair]);
    send_letters(1, 0);
    for (int turn = 0; turn < 4; turn++) {
        int pair = (turn + rank) % 2;
        inboxes[pair][0] = *new_letter(1);
        MPI_Start(&requests[pair]);
        if (rank == 0) {
            note_letter(inboxes[pair], 2 * (3 + pair), 0);
            MPI_Pready_range(0, 1, requests[pair]);
        }
        for (int index = 0; turn % 2 && index < 2; index++) {
            memset(statuses, 0xff, sizeof statuses);
            MPI_Wait(&requests[index], statuses);
            if (rank == 1)
                note_inbox(index);
        }
    }
    if (rank == 1)
        receive_letter(0, 0);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void isendrecv(void) {
    int *letter = new_letter(2 + rank);
    MPI_Isendrecv(letter, 2 + rank, MPI_INT, peer, 5 + rank, inboxes[0], 9, MPI_INT, peer, 5 + peer,
                  comm, &requests[0]);
    note_letter(letter, 2 + rank, 5 + rank);
    letter = new_letter(4);
    inboxes[1][0] = *letter;
    MPI_Isendrecv_replace(inboxes[1], 4, MPI_INT, peer, 5 + rank, peer, 5 + peer, comm,
                          &requests[1]);
    note_letter(letter, 4, 5 + rank);
    for (int index = 2; index-- > 0;) {
        memset(statuses, 0xff, sizeof statuses);
        MPI_Wait(&requests[index], statuses);
        note_inbox(index);
    }
}

static void large_count_forms(void) {
    int *letter = new_letter(3);
    MPI_Irecv_c(inboxes[0], 9, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests);
    MPI_Send_c(letter, 3, MPI_INT, peer, 0, comm);
    note_letter(letter, 3, 0);
    letter = new_letter(4);
    MPI_Sendrecv_c(letter, 4, MPI_INT, peer, 0, inboxes[1], 9, MPI_INT, peer, 0, comm, statuses);
    note_letter(letter, 4, 0);
    note_inbox(1);
    MPI_Wait(requests, statuses);
    note_inbox(0);
}
#endif

int main(int argc, char **argv) {
    (void)argc;
    static const struct test_case cases[] = {
        CASE(wildcards),
        CASE(ignored_statuses),
        CASE(out_of_order),
        CASE(completion_forms),
        CASE(persistent),
        CASE(restarted_while_under_way),
        CASE(cancelled_receives),
        CASE(freed_send),
        CASE(get_status),
        CASE(sendrecv),
        CASE(matched_probes),
        CASE(proc_null),
        CASE(self_sends),
        CASE(freed_types),
        CASE(pauses),
#if MPI_VERSION >= 4
        CASE(partitioned),
        CASE(isendrecv),
        CASE(large_count_forms),
#endif
    };
    return run_cases(cases, sizeof cases / sizeof *cases, argv);
}
