#include "record/sampling/sample_signal.h"

#include "base/array.h"
#include "base/process.h"
#include "record/process/modules.h"
#include "record/process/slots.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The program's handlers that ask for an alternate stack get ours too, so it is generous. */
enum { STACK_SIZE = 256 << 10, GUARD_SIZE = 64 << 10 };
enum { ROOM_FOR_TWO_SIGNALS = 12 << 10, HANDLER_SIZE = 2 << 10 };

typedef void signal_handler(int number, siginfo_t *signal, void *context);

/* As the kernel has it on x86-64 and AArch64. glibc's sigaction refuses the reserved signal. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static timer_handler *_Atomic on_timer;
static signal_handler *_Atomic libcs_handler;
static void (*_Atomic on_small_stack)(void);
static atomic_bool has_seen_small_stack;
static ARRAY_OF(struct lent_stack {
    pid_t thread;
    char *start;
}) stacks;

static void on_signal(int number, siginfo_t *signal, void *context) {
    if (signal->si_code == SI_TIMER)
        on_timer(signal->si_value.sival_int, context);
    else if (number == RESERVED_SIGNAL)
        libcs_handler(number, signal, context);
}

static struct kernel_action reserved_action(void) {
    struct kernel_action action = {0};
    syscall(SYS_rt_sigaction, RESERVED_SIGNAL, NULL, &action, sizeof action.mask);
    return action;
}

bool sample_signal_is_ours(int number) {
    struct sigaction action = {0};
    if (number == RESERVED_SIGNAL)
        return reserved_action().handler == on_signal;
    sigaction(number, NULL, &action);
    return action.sa_sigaction == on_signal;
}

/* Both hold off the program's own handlers, which might never return to ours. */
static bool take_reserved(struct error *error) {
    struct kernel_action action = reserved_action();
    if (libcs_handler || !(action.flags & SA_SIGINFO))
        return fail(error, "signal %d does not have glibc's handler", RESERVED_SIGNAL);
    libcs_handler = action.handler;
    action.handler = on_signal;
    action.flags |= SA_ONSTACK | SA_RESTART;
    action.mask = UINT64_MAX;
    return syscall(SYS_rt_sigaction, RESERVED_SIGNAL, &action, NULL, sizeof action.mask) == 0 ||
           fail_errno(error, "cannot handle signal %d", RESERVED_SIGNAL);
}

static bool take_urgent(struct error *error) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, old;
    sigfillset(&action.sa_mask);
    if (sigaction(SIGURG, NULL, &old) == 0 && old.sa_handler != SIG_DFL &&
        old.sa_handler != SIG_IGN)
        return fail(error, "the program has a handler for SIGURG");
    return sigaction(SIGURG, &action, NULL) == 0 || fail_errno(error, "cannot handle SIGURG");
}

bool sample_signal_take(int number, timer_handler *handler, struct error *error) {
    pthread_mutex_lock(&lock);
    on_timer = handler;
    bool is_taken = sample_signal_is_ours(number) ||
                    (number == RESERVED_SIGNAL ? take_reserved : take_urgent)(error);
    pthread_mutex_unlock(&lock);
    return is_taken;
}

static struct lent_stack *spare_stack(pid_t thread) {
    for (size_t index = 0; index < stacks.count; index++)
        if (stacks.items[index].thread == thread ||
            process_thread_time(stacks.items[index].thread, THREAD_TIME_ALL) < 0)
            return &stacks.items[index];
    char *guard = ARRAY_RESERVE(stacks, stacks.count + 1)
                      ? mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)
                      : MAP_FAILED;
    if (guard == MAP_FAILED)
        return NULL;
    mprotect(guard, GUARD_SIZE, PROT_NONE);
    stacks.items[stacks.count].start = guard + GUARD_SIZE;
    return &stacks.items[stacks.count++];
}

stack_t signal_stack_for(pid_t thread) {
    stack_t stack = {0};
    pthread_mutex_lock(&lock);
    struct lent_stack *lent = spare_stack(thread);
    if (lent) {
        lent->thread = thread;
        stack = (stack_t){.ss_sp = lent->start, .ss_size = STACK_SIZE};
    }
    pthread_mutex_unlock(&lock);
    return stack;
}

bool signal_stack_has_room(const stack_t *stack) {
    enum { LARGEST_FRAME = 51 }; /* AT_MINSIGSTKSZ, which older headers lack */
    return stack->ss_size >= ROOM_FOR_TWO_SIGNALS &&
           stack->ss_size >= getauxval(LARGEST_FRAME) + HANDLER_SIZE;
}

static int set_signal_stack(const stack_t *wanted, stack_t *old) {
    if (wanted && !(wanted->ss_flags & SS_DISABLE) && !signal_stack_has_room(wanted)) {
        int saved_errno = errno;
        has_seen_small_stack = true;
        on_small_stack();
        errno = saved_errno;
    }
    return (int)syscall(SYS_sigaltstack, wanted, old);
}

static any_function *to_own_sigaltstack(const char *name, any_function *present,
                                        const void *unused) {
    (void)present, (void)unused;
    return strcmp(name, "sigaltstack") == 0 ? (any_function *)set_signal_stack : NULL;
}

static int hook_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    slots_rewrite(object, to_own_sigaltstack, NULL);
    return false;
}

void signal_stack_follow_changes(void (*stop_timer)(void)) {
    on_small_stack = stop_timer;
    /* It takes the loader's lock, and so waits for any dlopen that is under way. */
    dladdr(&lock, &(Dl_info){0});
    modules_enter();
    dl_iterate_phdr(hook_object, NULL);
    modules_leave();
}

bool signal_stack_was_too_small(void) {
    return has_seen_small_stack;
}
