#include "base/own_stack.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>

/* It also serves the calls that we make to MPI, and the program's signal handlers. */
enum { STACK_SIZE = 1 << 20, GUARD_SIZE = 64 << 10 };

/* swapcontext would do this too, but AddressSanitizer warns of it in a program's output. */
#if defined(__x86_64__)
#define SWITCH_AND_CALL                                                                            \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"                                   \
    "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"                                                 \
    "mov %rdx, %rsp; call *%rsi\n"                                                                 \
    "leave; .cfi_def_cfa %rsp, 8; ret\n"
#elif defined(__aarch64__)
#define SWITCH_AND_CALL                                                                            \
    "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"  \
    "mov x29, sp; .cfi_def_cfa_register 29\n"                                                      \
    "mov sp, x2; blr x1; mov sp, x29\n"                                                            \
    "ldp x29, x30, [sp], 16; .cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30; ret\n"
#endif

#if defined(SWITCH_AND_CALL)
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n" SWITCH_AND_CALL ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");
#else
void call_on_stack(void *context, void (*function)(void *), void *top) {
    (void)top;
    function(context);
}
#endif

void call_on_own_stack(void (*function)(void *), void *context) {
    static _Thread_local bool is_on_own_stack __attribute__((tls_model("initial-exec")));
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    char *stack = is_on_own_stack ? MAP_FAILED
                                  : mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        function(context);
    } else {
        mprotect(stack, GUARD_SIZE, PROT_NONE);
        is_on_own_stack = true;
        call_on_stack(context, function, stack + STACK_SIZE);
        is_on_own_stack = false;
        munmap(stack, STACK_SIZE);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}
