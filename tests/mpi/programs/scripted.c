/* Each rank carries out the argument of its number, or the last one: steps such as "recv,1,7" (from
 * rank 1 with tag 7; -1 is a wildcard, -2 nobody) or "send,0,7,100" (of 100 bytes), with blanks
 * between them. The words "helper", "early" and "multiple" ask for MPI_THREAD_MULTIPLE. Each rank
 * writes its process id to progress-RANK. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_REQUESTS = 20000, MOST_BYTES = 1 << 20 };

struct step {
    const char *verb;
    int peer, tag, bytes;
};

static char outgoing[MOST_BYTES], incoming[MOST_BYTES];
static MPI_Request requests[MOST_REQUESTS];
static MPI_Status statuses[MOST_REQUESTS];
static MPI_Comm comm;
static MPI_Win window;
static int rank, request_count;

static int is(const struct step *step, const char *verb) {
    return strcmp(step->verb, verb) == 0;
}

static void nap(long ns) {
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
}

static void compute_until_told(void) {
    while (access("go", F_OK) != 0)
        nap(2000000);
}

static void *send_when_told(void *message) {
    const struct step *step = message;
    compute_until_told();
    MPI_Send(outgoing, 0, MPI_BYTE, step->peer, step->tag, MPI_COMM_WORLD);
    return NULL;
}

static int exchange(const struct step *step) {
    int peer = step->peer == -1 ? MPI_ANY_SOURCE : step->peer == -2 ? MPI_PROC_NULL : step->peer;
    int found = 0;
    int tag = step->tag == -1 ? MPI_ANY_TAG : step->tag;
    if (is(step, "send"))
        MPI_Send(outgoing, step->bytes, MPI_BYTE, peer, tag, comm);
    else if (is(step, "ssend"))
        MPI_Ssend(outgoing, step->bytes, MPI_BYTE, peer, tag, comm);
    else if (is(step, "issend"))
        MPI_Issend(outgoing, step->bytes, MPI_BYTE, peer, tag, comm, &requests[request_count++]);
    else if (is(step, "isend"))
        MPI_Isend(outgoing, step->bytes, MPI_BYTE, peer, tag, comm, &requests[request_count++]);
    else if (is(step, "recv_init"))
        MPI_Recv_init(incoming, MOST_BYTES, MPI_BYTE, peer, tag, comm, &requests[request_count++]);
    else if (is(step, "recv"))
        MPI_Recv(incoming, MOST_BYTES, MPI_BYTE, peer, tag, comm, statuses);
    else if (is(step, "irecv"))
        MPI_Irecv(incoming, MOST_BYTES, MPI_BYTE, peer, tag, comm, &requests[request_count++]);
    else if (is(step, "sendrecv")) /* the third number is the source */
        MPI_Sendrecv(outgoing, 0, MPI_BYTE, peer, tag, incoming, 0, MPI_BYTE, step->bytes, tag,
                     comm, statuses);
    else if (is(step, "probe"))
        MPI_Probe(peer, tag, comm, statuses);
    else if (is(step, "poll"))
        while (!found)
            MPI_Iprobe(peer, tag, comm, &found, statuses);
    else
        return 0;
    return 1;
}

static int complete(const struct step *step) {
    if (is(step, "wait")) {
        MPI_Wait(&requests[--request_count], statuses);
    } else if (is(step, "waitany")) {
        MPI_Waitany(request_count, requests, &(int){0}, statuses);
    } else if (is(step, "start")) {
        MPI_Start(&requests[step->peer]);
    } else if (is(step, "wait_at")) {
        MPI_Wait(&requests[step->peer], statuses);
    } else if (is(step, "repost")) { /* over the request at the third number */
        MPI_Irecv(incoming, 0, MPI_BYTE, step->peer, step->tag, comm, &requests[step->bytes]);
    } else if (is(step, "test")) { /* with naps of so many microseconds */
        for (int flag = 0; !flag; step->peer ? nap(step->peer * 1000L) : (void)0)
            MPI_Test(&requests[request_count - 1], &flag, statuses);
    } else if (is(step, "waitall")) {
        MPI_Waitall(request_count, requests, statuses);
        request_count = 0;
    } else {
        return 0;
    }
    return 1;
}

static void use_own_objects(void) {
    MPI_Comm copy;
    MPI_File file;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Barrier(copy);
    MPI_Reduce_local(outgoing, incoming, 1, MPI_INT, MPI_SUM);
    MPI_File_open(copy, "own-file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_all(file, outgoing, 1, MPI_BYTE, statuses);
    MPI_File_close(&file);
    MPI_Comm_free(&copy);
}

static void expose_to(int origin) {
    MPI_Group world, group;
    MPI_Comm_group(comm, &world);
    MPI_Group_incl(world, 1, &origin, &group);
    MPI_Win_post(group, 0, window);
    MPI_Win_wait(window);
}

static int meet(const struct step *step) {
    if (is(step, "barrier")) {
        MPI_Barrier(comm);
    } else if (is(step, "ibarrier")) {
        MPI_Ibarrier(comm, &requests[request_count++]);
    } else if (is(step, "allreduce")) {
        MPI_Allreduce(outgoing, incoming, 1, MPI_INT, MPI_SUM, comm);
    } else if (is(step, "bcast")) {
        MPI_Bcast(incoming, 1, MPI_INT, step->peer, comm);
    } else if (is(step, "reduce")) {
        MPI_Reduce(outgoing, incoming, 1, MPI_INT, MPI_SUM, step->peer, comm);
#if MPI_VERSION >= 4
    } else if (is(step, "barrier_init")) {
        MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[request_count++]);
    } else if (is(step, "isendrecv")) {
        MPI_Isendrecv(outgoing, MOST_BYTES, MPI_BYTE, step->peer, 0, incoming, 0, MPI_BYTE,
                      step->tag, 0, comm, &requests[request_count++]);
#endif
    } else if (is(step, "window")) {
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &(void *){NULL}, &window);
    } else if (is(step, "free")) {
        MPI_Win_free(&window);
    } else if (is(step, "expose")) {
        expose_to(step->peer);
    } else if (is(step, "bridge")) {
        MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm);
        MPI_Comm_set_name(comm, "bridge");
    } else if (is(step, "split")) {
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comm);
        MPI_Comm_set_name(comm, rank % 2 ? "odd" : "even");
    } else if (is(step, "world")) {
        comm = MPI_COMM_WORLD;
    } else if (is(step, "own")) {
        use_own_objects();
    } else {
        return 0;
    }
    return 1;
}

static void start_helper(const struct step *step) {
    static struct step message;
    pthread_t helper;
    message = *step;
    pthread_create(&helper, NULL, send_when_told, &message);
    pthread_detach(helper);
}

static void *ask_rank(void *unused) {
    MPI_Comm_rank(MPI_COMM_WORLD, &(int){0});
    return unused;
}

static void *wait_for_ever(void *unused) {
    MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void perform(const struct step *step) {
    pthread_t thread;
    if (is(step, "compute")) {
        compute_until_told();
    } else if (is(step, "nap")) {
        nap(1000000);
    } else if (is(step, "helper")) {
        start_helper(step);
    } else if (is(step, "passer")) {
        pthread_create(&thread, NULL, ask_rank, NULL);
        pthread_join(thread, NULL);
    } else if (is(step, "waiter")) {
        pthread_create(&thread, NULL, wait_for_ever, NULL);
    } else if (is(step, "early") || is(step, "multiple")) {
        return;
    } else if (is(step, "pause")) {
        MPI_Pcontrol(0);
    } else if (is(step, "doom")) {
        ualarm(5000, 0);
    } else if (is(step, "die")) {
        raise(SIGKILL);
    } else if (!exchange(step) && !complete(step) && !meet(step)) {
        abort();
    }
}

/* The step "again" starts the script anew. "irecv,1,0*9" is nine steps, with the tags 0 to 8. */
static void follow(const char *script) {
    for (const char *at = script; *(at += strspn(at, " "));) {
        char verb[16], *rest;
        int length = (int)strcspn(at, ", "), numbers[3] = {0};
        snprintf(verb, sizeof verb, "%.*s", length, at);
        at += length;
        for (int index = 0; index < 3 && *at == ','; index++, at = rest)
            numbers[index] = (int)strtol(at + 1, &rest, 10);
        long times = 1;
        if (*at == '*') {
            times = strtol(at + 1, &rest, 10);
            at = rest;
        }
        if (strcmp(verb, "again") == 0)
            at = script;
        for (int turn = 0; at != script && turn < times; turn++)
            perform(&(struct step){verb, numbers[0], numbers[1] + turn, numbers[2]});
    }
}

int main(int argc, char **argv) {
    int level = MPI_THREAD_SINGLE;
    for (int index = 1; index < argc; index++) {
        const char *script = argv[index];
        if (strstr(script, "helper") || strstr(script, "early") || strstr(script, "multiple"))
            level = MPI_THREAD_MULTIPLE;
        /* On every rank, a helper that is older than MPI. */
        if (strstr(script, "early"))
            start_helper(&(struct step){.peer = MPI_PROC_NULL});
    }
    MPI_Init_thread(&argc, &argv, level, &level);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    char path[32];
    snprintf(path, sizeof path, "progress-%d", rank);
    FILE *report = fopen(path, "w");
    if (!report)
        abort();
    fwrite(&(int64_t){getpid()}, sizeof(int64_t), 1, report);
    fclose(report);
    follow(argv[rank + 1 < argc ? rank + 1 : argc - 1]);
    MPI_Finalize();
    return 0;
}
