/* A program that takes for itself what it shares with a tracer: descriptors, the disk and its
 * stack. Usage: selfish CASE [NUMBER]. With -DSERIAL it is annotated, and has no MPI. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef SERIAL
#include <mpelog/caliper/cali.h>
#define START() cali_begin_region("all")
#define STEP() (cali_begin_region("step"), cali_end_region("step"))
#define END() cali_end_region("all")
#else
#include <mpi.h>
#define START() MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0})
#define STEP() MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
#define END() MPI_Finalize()
#endif

enum { FILES = 1000, STACK_SIZE = 1 << 20, PAINT = 0xa5 };

static long steps;

static void take_steps(void) {
    for (long step = 0; step < steps; step++)
        STEP();
}

static void await_file(const char *name) {
    while (access(name, F_OK) != 0)
        usleep(10000);
}

/* MPI would not survive the loss of its own, so with MPI only those of the spool are taken. */
static void replace_spool_descriptors(void) {
    int result = open("result-0", O_RDWR | O_CREAT, 0600);
    for (int file = 0; file < 2 * FILES; file++) {
        char link[32], path[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/rank-"))
            dup2(result, file);
    }
    take_steps();
}

/* Its files take the numbers of the tracer's. */
static void reuse_descriptors(int count) {
    int files[FILES];
    closefrom(3);
    for (int index = 0; index < count; index++) {
        char name[32];
        snprintf(name, sizeof name, "result-%d", index);
        files[index] = open(name, O_RDWR | O_CREAT, 0600);
    }
    for (int index = 0; index < count; index++)
        if (write(files[index], "mine", 4) != 4 || lseek(files[index], 0, SEEK_SET) != 0)
            exit(2);
    take_steps();
    END();
    for (int index = 0; index < count; index++)
        if (lseek(files[index], 0, SEEK_CUR) != 0)
            exit(3);
}

static void write_checkpoint(const char *name, size_t size) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("MPE_TMPDIR"), name);
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    if (posix_fallocate(file, 0, (off_t)size) != 0)
        exit(4);
    close(file);
}

static void *steps_only(void *unused) {
    take_steps();
    return unused;
}

/* Prints how much of a thread's stack the function has touched. */
static void measure_stack(void *(*function)(void *)) {
    unsigned char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(stack, PAINT, STACK_SIZE);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_create(&thread, &attributes, function, NULL);
    pthread_join(thread, NULL);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%zu\n", STACK_SIZE - untouched);
}

static void *both_threads(void *unused) {
    START();
    measure_stack(steps_only);
    END();
    return unused;
}

int main(int argc, char **argv) {
    const char *what = argv[1];
    steps = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(what, "stacks") == 0) {
        measure_stack(both_threads);
        return 0;
    }
    START();
    if (strcmp(what, "descriptors") == 0) {
        reuse_descriptors(FILES);
        return 0;
    }
    if (strcmp(what, "spool") == 0) {
        replace_spool_descriptors();
    } else if (strcmp(what, "streams") == 0) {
        close(STDERR_FILENO);
        if (open("result-0", O_WRONLY | O_CREAT, 0600) != STDERR_FILENO)
            return 2;
    } else if (strcmp(what, "closed") == 0) {
        closefrom(3);
        close(open("ready", O_WRONLY | O_CREAT, 0600));
        await_file("go");
        _exit(0);
    } else if (strcmp(what, "child") == 0) {
        if (fork() == 0) {
            setsid();
            for (int stream = 0; stream <= STDERR_FILENO; stream++)
                close(stream);
            alarm(30);
            await_file("go");
            _exit(0);
        }
        _exit(1);
    } else if (strcmp(what, "disk") == 0) {
        write_checkpoint("first", (size_t)strtol(argv[3], NULL, 10));
        take_steps();
        write_checkpoint("second", (size_t)strtol(argv[4], NULL, 10));
    }
    END();
    return 0;
}
