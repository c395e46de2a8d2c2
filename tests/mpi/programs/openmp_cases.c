/* OpenMP regions of two threads, whose number is known. The argument chooses them. */
#include <errno.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 5, TASKS = 8, NAP_US = 10000 };

#ifdef OWN_TOOL
static int start_own_tool(void *look_up, int device, void *data) {
    (void)look_up, (void)device, (void)data;
    return puts("own tool") > 0;
}

static void end_own_tool(void *data) {
    (void)data;
}

void *ompt_start_tool(unsigned version, const char *runtime) {
    (void)version, (void)runtime;
    static void *tool[3] = {start_own_tool, end_own_tool};
    return tool;
}
#endif

static volatile double sink;

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

__attribute__((noinline)) static void burn(double seconds) {
    for (double end = processor_seconds() + seconds; processor_seconds() < end;)
        for (int turn = 0; turn < 20000; turn++)
            sink = sink * 0.5 + 1;
}

/* One region with two barriers, at which thread 0 waits. */
void napping(void) {
#pragma omp parallel num_threads(2) /* napping */
    {
        usleep(omp_get_thread_num() * NAP_US);
#pragma omp barrier
        usleep(omp_get_thread_num() * NAP_US);
    }
    sink = 0;
}

__attribute__((noinline)) static void lopsided(double seconds) {
#pragma omp parallel for schedule(static) /* lopsided */
    for (int half = 0; half < 2; half++)
        burn(half ? seconds : seconds / 8);
    sink = 0;
}

/* The tasks run at a barrier. */
static void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int task = 0; task < TASKS; task++) {
#pragma omp task
        usleep(NAP_US);
    }
}

/* Four regions. */
static long loops(void) {
    static long cells[100];
    long sum = 0;
#pragma omp parallel for schedule(dynamic, 3) num_threads(2)
    for (int cell = 0; cell < 100; cell++)
        cells[cell] += cell;
#pragma omp parallel for schedule(runtime) num_threads(2)
    for (int cell = 10; cell < 100; cell += 7)
        cells[cell] *= 3;
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        cells[0] += 5;
#pragma omp section
        cells[1] += 6;
    }
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
        int shared = 0;
#pragma omp single copyprivate(shared)
        shared = 7;
#pragma omp for schedule(guided)
        for (int cell = 0; cell < 100; cell++)
            sum += cells[cell] * shared;
    }
    return sum;
}

/* Two regions. */
static long task_constructs(void) {
    long sum = 0, parts[50] = {0};
#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 11;
    }
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp taskloop grainsize(5) shared(parts)
        for (int part = 2; part < 50; part += 3)
            parts[part] = part;
#pragma omp task depend(out : sum) shared(sum, parts) priority(1)
        sum += parts[47];
#pragma omp task depend(in : sum) shared(sum, parts) untied
        parts[0] = sum;
    }
    return parts[0];
}

/* One outermost region. */
static long nested(void) {
    long threads = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp atomic
        threads++;
    }
    return threads;
}

/* One region. With OMP_CANCELLATION, nobody gets past its barrier. */
static long cancelled(void) {
    long passed = 0;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
        }
#pragma omp barrier
#pragma omp atomic
        passed++;
    }
    return passed;
}

static void constructs(void) {
    printf("%ld", loops());
    printf(" %ld", task_constructs());
    printf(" %ld", nested());
    printf(" %ld", cancelled());
    errno = EDOM;
#pragma omp parallel num_threads(1)
    printf(" %d\n", errno == EDOM);
}

int main(int count, char **arguments) {
    const char *choice = arguments[1];
    int level;
    if (strcmp(choice, "early") == 0)
        napping();
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
    for (int step = 0; step < STEPS; step++) {
        if (strcmp(choice, "napping") == 0 || strcmp(choice, "early") == 0)
            napping();
        if (strcmp(choice, "lopsided") == 0)
            lopsided(0.1);
        if (strcmp(choice, "constructs") == 0)
            constructs();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (strcmp(choice, "tasks") == 0)
        tasks();
    if (strcmp(choice, "paused") == 0) {
        MPI_Pcontrol(0);
        napping();
        MPI_Pcontrol(1);
        napping();
    }
    MPI_Finalize();
}
