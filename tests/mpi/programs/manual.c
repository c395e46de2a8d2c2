/* Logs by hand on two ranks. The first argument picks the scene. */
#include <errno.h>
#include <limits.h>
#include <mpe.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;

static void log_numbers(const int *numbers, size_t count) {
    for (size_t index = 0; index < count; index++)
        MPE_Log_event(numbers[index], (int)index, NULL);
}

#define LOG(...) log_numbers((int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))

static void describe_on(int describer, int start, int end, const char *name) {
    if (rank == describer)
        MPE_Describe_state(start, end, name, "red");
}

static void nest_and_overlap(void) {
    describe_on(0, 0, 1, "outer");
    describe_on(1, INT_MIN, INT_MAX, "MPI_Barrier");
    MPE_Log_event(0, -5, "from \"here\",\n");
    MPE_Log_event(INT_MIN, INT_MIN, "");
    MPI_Barrier(MPI_COMM_WORLD);
    MPE_Log_event(INT_MAX, INT_MAX, NULL);
    MPE_Log_event(1, 6, "=to there");

    LOG(2, 4, 3, 5);
    describe_on(1, 2, 3, "early");
    describe_on(1, 4, 5, "late");

    describe_on(0, 10, 11, "first");
    describe_on(0, 11, 12, "second");
    LOG(10, 11, 12);

    describe_on(0, 20, 21, "recursive");
    LOG(20, 20, 21, 21);

    describe_on(0, 30, 30, "switch");
    LOG(30, 30, 30, 30);

    describe_on(0, 40, 41, "replaced");
    describe_on(0, 40, 41, "of rank 0");
    describe_on(1, 40, 41, "of rank 1");
    LOG(40, 41);
}

static void use_drawn_numbers(void) {
    int drawn[6] = {0};
    if (rank == 1) {
        drawn[0] = MPE_Log_get_event_number();
        MPE_Log_get_state_eventIDs(&drawn[1], &drawn[2]);
        MPE_Log_get_solo_eventID(&drawn[3]);
        MPE_Log_get_state_eventIDs(&drawn[4], &drawn[5]);
        MPE_Describe_event(drawn[0], "odd one", "blue");
    }
    PMPI_Bcast(drawn, 6, MPI_INT, 1, MPI_COMM_WORLD);
    describe_on(0, drawn[1], drawn[2], "drawn");
    if (rank == 0)
        MPE_Describe_event(drawn[3], "solo", "navy blue");
    MPE_Log_event(drawn[1], 0, NULL);
    MPE_Log_event(drawn[0], 1, NULL);
    MPE_Log_event(drawn[3], 2, "note");
    MPE_Log_event(drawn[2], 3, NULL);
    LOG(drawn[4], drawn[5], -101);
}

static void *work(void *unused) {
    LOG(50, 51);
    return unused;
}

static void states(void) {
    nest_and_overlap();
    use_drawn_numbers();
    pthread_t worker;
    describe_on(0, 50, 51, "threaded");
    MPE_Log_event(50, 7, NULL);
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    MPE_Log_event(51, 8, NULL);
}

static char *repeat(const char *piece, size_t times) {
    char *text = calloc(times * strlen(piece) + 1, 1), *end = text;
    while (text && times-- > 0)
        end = stpcpy(end, piece);
    return text;
}

static void long_texts(void) {
    char *name = repeat("größe→", 12000), *text = repeat("計算", 40000);
    char *excess = repeat("x", (1 << 20) + 1);
    describe_on(1, 1, 2, name);
    MPE_Log_event(1, 0, text);
    MPE_Log_event(2, 0, name);
    /* Sizes on both sides of what the buffer holds. */
    for (int size = 63000; size < 66000; size += 97)
        MPE_Log_event(3, size, excess + strlen(excess) - size);
    MPE_Log_event(4, 0, excess + 1);
    MPE_Log_event(4, 1, excess);
    free(name);
    free(text);
    free(excess);
}

static void transfer(int tag) {
    int data = 0;
    if (rank == 0)
        MPI_Send(&data, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    else
        MPI_Recv(&data, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void draw_arrow(int tag, int size) {
    if (rank == 0)
        MPE_Log_send(1, tag, size);
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPE_Log_receive(0, tag, size);
}

static void arrows(void) {
    draw_arrow(1, 1000);
    for (int size = 10; size <= 20; size += 10) {
        if (rank == 0)
            MPE_Log_send(1, 2, size);
        transfer(2);
        if (rank == 1)
            MPE_Log_receive(0, 2, size);
    }
    /* The head comes before the tail. */
    if (rank == 1)
        MPE_Log_receive(0, 3, 30);
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPE_Log_send(1, 3, 30);
        MPE_Log_send(1, 4, 40);
    } else {
        MPE_Log_receive(0, 5, 50);
    }
    MPE_Log_send(MPI_PROC_NULL, 6, 60);
    MPE_Log_receive(MPI_PROC_NULL, 6, 60);
}

static void pauses(void) {
    MPE_Log_event(1, 1, NULL);
    MPE_Stop_log();
    MPE_Stop_log();
    MPE_Describe_event(1, "mark", "red");
    MPE_Log_event(1, 2, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    transfer(1);
    draw_arrow(1, 10);
    if (rank == 0)
        MPE_Start_log();
    transfer(1);
    draw_arrow(1, 20);
    MPE_Start_log();
    transfer(1);
    draw_arrow(1, 30);
    MPE_Log_event(1, 3, NULL);
    MPE_Stop_log();
    MPE_Init_log();
    MPE_Log_event(1, 4, NULL);
}

/* Each further argument names a stretch of logging; "-" leaves the last to MPI_Finalize. */
static void stretches(char **names) {
    for (int index = 0; names[index]; index++) {
        MPE_Init_log();
        MPE_Describe_event(1, "stretch", "red");
        MPE_Log_event(1, index, NULL);
        transfer(index);
        if (strcmp(names[index], "-") == 0)
            return;
        int code = MPE_Finish_log(rank == 0 ? names[index] : "ignored");
        FILE *log = rank == 0 ? fopen(MPE_Log_merged_logfilename(), "r") : NULL;
        if (rank == 0)
            printf("%d %s %s\n", code, MPE_Log_merged_logfilename(), log ? "exists" : "is missing");
        if (log)
            fclose(log);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void try_everything(const char *when) {
    errno = EDOM;
    int codes[] = {MPE_Start_log(),
                   MPE_Stop_log(),
                   MPE_Describe_state(1, 2, "no", "red"),
                   MPE_Describe_event(3, "no", "red"),
                   MPE_Log_event(3, 0, "no"),
                   MPE_Log_send(0, 0, 0),
                   MPE_Log_receive(0, 0, 0),
                   MPE_Log_sync_clocks(),
                   MPE_Finish_log("no")};
    char digits[16] = "";
    for (size_t index = 0; index < sizeof codes / sizeof *codes; index++)
        digits[index] = (char)('0' + codes[index]);
    int keeps_errno = errno == EDOM;
    printf("%s: phase %d, codes %s, errno kept %d\n", when, MPE_Initialized_logging(), digits,
           keeps_errno);
}

static int compare_numbers(const void *left, const void *right) {
    return (*(const int *)left > *(const int *)right) - (*(const int *)left < *(const int *)right);
}

static int count_repeated_numbers(void) {
    enum { DRAWS = 12000 };
    static int numbers[DRAWS];
    for (int index = 0; index < DRAWS; index += 2) {
        numbers[index] = MPE_Log_get_event_number();
        MPE_Log_get_solo_eventID(&numbers[index + 1]);
    }
    qsort(numbers, DRAWS, sizeof *numbers, compare_numbers);
    int repeats = 0;
    for (int index = 1; index < DRAWS; index++)
        repeats += numbers[index] == numbers[index - 1];
    return repeats;
}

static void misuse(void) {
    printf("active: phase %d, %d repeats\n", MPE_Initialized_logging(), count_repeated_numbers());
    MPE_Describe_state(1, 2, "lopsided", NULL);
    MPE_Describe_state(5, 6, NULL, "");
    MPE_Describe_event(7, "", NULL);
    LOG(2, 5, 6, 7, 1);
    MPE_Log_get_state_eventIDs(NULL, NULL);
    MPE_Log_get_solo_eventID(NULL);
    MPE_Log_send(2, 0, 0);
    MPE_Log_receive(MPI_ANY_SOURCE, 0, 0);
    MPE_Finish_log(NULL);
    try_everything("finished");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"states", states},
                  {"long_texts", long_texts},
                  {"arrows", arrows},
                  {"pauses", pauses},
                  {"misuse", misuse}};
    int provided, is_misuse = strcmp(argv[1], "misuse") == 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (is_misuse)
        try_everything("early");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t index = 0; index < sizeof scenes / sizeof *scenes; index++)
        if (strcmp(argv[1], scenes[index].name) == 0)
            scenes[index].play();
    if (strcmp(argv[1], "stretches") == 0)
        stretches(argv + 2);
    MPI_Finalize();
    if (is_misuse) {
        printf("init after finalize: %d\n", MPE_Init_log());
        try_everything("finalized");
    }
    return 0;
}
