/* Usage: hard_to_unwind CASE. Each case makes a rare moment of unwinding a common one. For x86-64.
 */
#include "burning.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

void spin_with_frame_pointer(void *pointer);

__asm__(".pushsection .text\n"
        /* As assembly does whose unwind table is wrong. */
        "spin_with_frame_pointer: .cfi_startproc\n"
        "push %rbp; mov %rdi, %rbp; .cfi_def_cfa %rbp, 16\n"
        "mov $1000000, %ecx; 1: dec %ecx; jnz 1b\n"
        "pop %rbp; ret; .cfi_endproc\n"
        ".popsection");

static _Thread_local int slow_unlocks;

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    static int (*_Atomic unlock)(pthread_mutex_t *);
    Dl_info caller;
    if (!unlock)
        unlock = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    if (slow_unlocks > 0 && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libunwind")) {
        slow_unlocks--;
        burn(25L * MS);
    }
    return unlock(mutex);
}

/* Samples come while libunwind holds each of its locks for the site of a new call. */
static void slow_locks(void) {
    slow_unlocks = 8;
    MPI_Barrier(MPI_COMM_SELF);
    slow_unlocks = 0;
}

static atomic_bool is_done;

static void *change_group(void *unused) {
    while (!is_done && setegid(getegid()) == 0)
        continue;
    return unused;
}

static void work_in_handler(int number) {
    (void)number;
    burn(300L * MS);
}

/* No simple rule leads out of a handler, so each sample needs libunwind. */
static void changing_groups(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, change_group, NULL);
    signal(SIGUSR1, work_in_handler);
    raise(SIGUSR1);
    is_done = true;
    pthread_join(thread, NULL);
}

static void point_past_heap(void) {
    for (long end = cpu_ns() + 100L * MS; cpu_ns() < end;)
        spin_with_frame_pointer((char *)sbrk(0) + (1 << 30));
}

static void stack_in_heap(void) {
    enum { SIZE = 1 << 20 };
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = sbrk(SIZE), .ss_size = SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, point_past_heap, 0);
    swapcontext(&outer, &inner);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "slow-locks") == 0)
        slow_locks();
    else if (strcmp(argv[1], "changing-groups") == 0)
        changing_groups();
    else
        stack_in_heap();
    tell("finished", 1);
    return MPI_Finalize();
}
