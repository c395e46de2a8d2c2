/* Calls MPI along paths that are hard to tell apart, or to follow. Usage: call_paths CASE */
#include <alloca.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa)) static
#else
#define KEPT __attribute__((noinline, optnone)) static
#endif

enum { STACK_SIZE = 64 * 1024, ROUNDS = 10 };

/* A step after each call keeps the compiler from making it a jump. */
static volatile int steps;

KEPT void innermost(void) {
    MPI_Barrier(MPI_COMM_SELF); /* site: call */
    steps++;
}

KEPT void middle(void) {
    innermost(); /* site: middle */
    steps++;
}

KEPT void wrapper(void) {
    middle(); /* site: wrapper */
    steps++;
}

/* All three reach MPI with the same return address, and equally deep in the stack. */
KEPT void through_wrappers(void) {
    for (int round = 0; round < 6 * ROUNDS; round++) {
        wrapper(); /* site: always */
        if (steps++, round % 2 == 0)
            wrapper(); /* site: half */
        if (steps++, round % 3 == 0)
            wrapper(); /* site: third */
        steps++;
    }
}

KEPT void keep(void *memory) {
    (void)memory;
}

KEPT void inner_array(size_t size) {
    keep(alloca(size));
    MPI_Barrier(MPI_COMM_SELF); /* site: below arrays */
    steps++;
}

/* The two arrays always take the same room. So the return address of the first call is still
 * where it was, inside this array, during the second. */
KEPT void outer_array(size_t size) {
    keep(alloca(size));
    if (size < 1024) {
        inner_array(2048 - size); /* site: small */
        steps += 1;
    } else {
        inner_array(2048 - size); /* site: large */
        steps += 2;
    }
}

KEPT void below_arrays(void) {
    for (int round = 0; round < 2 * ROUNDS; round++)
        outer_array(round % 2 ? 1536 : 512);
}

#define BRANCH (branch(depth - 1), steps++)

/* 8^6 calls, each on a path of its own. */
KEPT void branch(int depth) {
    if (depth > 0)
        BRANCH, BRANCH, BRANCH, BRANCH, BRANCH, BRANCH, BRANCH, BRANCH;
    else
        MPI_Barrier(MPI_COMM_SELF); /* site: leaf */
    steps++;
}

KEPT void descend(int depth) {
    if (depth > 0)
        descend(depth - 1);     /* site: down */
    MPI_Barrier(MPI_COMM_SELF); /* site: each level */
    steps++;
}

/* Nothing can be read above its end. */
static char *new_stack(void) {
    char *stack =
        mmap(NULL, (size_t)64 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE);
    return stack;
}

static void in_coroutine(void) {
    ucontext_t coroutine, back;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE};
    coroutine.uc_link = &back;
    makecontext(&coroutine, wrapper, 0);
    swapcontext(&back, &coroutine);
    munmap(coroutine.uc_stack.ss_sp, STACK_SIZE);
}

static void handle(int number) {
    wrapper();
    steps += number;
}

static void on_alternate_stack(void) {
    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

#if defined(__x86_64__)
/* Calls the function on the stack that ends at `top`, or on this one. Its unwind table claims a
 * frame of 1 MiB, which reaches beyond any of them. */
void call_with_false_table(void (*function)(void), char *top);
__asm__(".text\ncall_with_false_table:\n.cfi_startproc\n.cfi_def_cfa_offset 1048576\n"
        "push %rbx; mov %rsp, %rbx; test %rsi, %rsi; cmovnz %rsi, %rsp; call *%rdi\n"
        "mov %rbx, %rsp; pop %rbx; ret\n.cfi_endproc");

static void from_odd_code(void) {
    /* push %rax; call *%rdi; pop %rax; ret */
    static const uint8_t calls_its_argument[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    void *code = new_stack();
    memcpy(code, calls_its_argument, sizeof calls_its_argument);
    mprotect(code, STACK_SIZE, PROT_READ | PROT_EXEC);
    void (*generated)(void (*)(void));
    memcpy(&generated, &code, sizeof code);
    generated(wrapper);
    call_with_false_table(wrapper, NULL);
    call_with_false_table(wrapper, new_stack() + STACK_SIZE);
}
#else
static void from_odd_code(void) {
    wrapper(), wrapper(), wrapper();
}
#endif

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "wrappers") == 0)
        through_wrappers();
    if (strcmp(argv[1], "arrays") == 0)
        below_arrays();
    if (strcmp(argv[1], "tree") == 0)
        branch(6);
    if (strcmp(argv[1], "recursion") == 0)
        descend(1000); /* site: top */
    for (int round = 0; strcmp(argv[1], "stacks") == 0 && round < ROUNDS; round++) {
        in_coroutine();
        on_alternate_stack();
        from_odd_code();
    }
    return MPI_Finalize();
}
