/* Forks, callbacks that call MPI, jumps out of MPI and a change of directory, on 2 ranks. */
#include "cases.h"

#include <setjmp.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_EVENT = 2 };

static int other;

static void swap(int tag) {
    int data = 0;
    MPI_Sendrecv_replace(&data, 1, MPI_INT, other, tag, other, tag, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

/* The child logs more than a buffer holds, asks for the merge, and runs the exit handlers. */
static void fork_a_child(void) {
    int status = -1;
    begin_case("fork");
    swap(1);
    pid_t child = fork();
    if (child == 0) {
        for (int count = 0; count < 200000; count++)
            MPE_Log_event(CHILD_EVENT, count, "from the child");
        MPE_Finish_log("child");
        exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    swap(2);
}

static int swap_on_copy(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *keeps) {
    (void)comm, (void)key, (void)extra, (void)value, (void)copy;
    *keeps = 0;
    swap(3);
    return MPI_SUCCESS;
}

static int swap_on_delete(MPI_Comm comm, int key, void *tag, void *extra) {
    (void)comm, (void)key, (void)extra;
    swap(*(int *)tag);
    /* An optimizing compiler jumps there, so MPI itself seems to be the caller. */
    return MPI_Barrier(MPI_COMM_WORLD);
}

static void add_and_ask(void *in, void *sum, int *count, MPI_Datatype *type) {
    int size = 0;
    for (int index = 0; index < *count; index++)
        ((int *)sum)[index] += ((int *)in)[index];
    MPI_Type_size(*type, &size);
}

static void call_from_callbacks(void) {
    static int tag = 4;
    int key = 0, one = 1, sum = 2;
    MPI_Comm comm, copy;
    MPI_Op add;
    begin_case("");
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(swap_on_copy, swap_on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, &tag);
    MPI_Op_create(add_and_ask, 1, &add);
    begin_case("callbacks");
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&comm);
    MPI_Reduce_local(&one, &sum, 1, MPI_INT, add);
    MPI_Barrier(copy);
    REQUIRE(sum == 3);
}

static jmp_buf recovery;

static void jump_out(MPI_Comm *comm, int *error, ...) {
    (void)comm, (void)error;
    longjmp(recovery, 1);
}

static __attribute__((noinline)) void swap_further_down(int tag) {
    volatile char padding[512];
    padding[0] = 0;
    swap(tag + padding[0]);
    padding[1] = 0;
}

static __attribute__((noinline)) void fail_further_down(void) {
    volatile int data[128] = {0};
    MPI_Send((void *)data, -1, MPI_INT, other, 5, MPI_COMM_WORLD);
}

static void jump_out_of_calls(void) {
    MPI_Errhandler handler;
    begin_case("");
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    begin_case("jump up");
    if (!setjmp(recovery))
        fail_further_down();
    swap(5);
    begin_case("jump, then go deeper");
    if (!setjmp(recovery))
        MPI_Send(&other, -1, MPI_INT, other, 6, MPI_COMM_WORLD);
    swap_further_down(6);
    swap_further_down(6);
    begin_case("");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(void) {
    static int tags[] = {7, 8};
    MPI_Init(NULL, NULL);
    other = 1 - world_rank();
    mkdir("elsewhere", 0700);
    REQUIRE(chdir("elsewhere") == 0);
    fork_a_child();
    call_from_callbacks();
    jump_out_of_calls();
    for (int index = 0; index < 2; index++) {
        int key = 0;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, swap_on_delete, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &tags[index]);
    }
    begin_case("finalize");
    MPI_Finalize();
    return 0;
}
