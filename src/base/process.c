#include "base/process.h"

#include "base/files.h"
#include "base/held_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool process_start_thread(pthread_t *thread, const char *name, void *(*run)(void *),
                          void *context) {
    sigset_t all, programs;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs);
    int failure = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    /* libc names another thread by a write to /proc. */
    if (!failure && pthread_setname_np(*thread, name) == 0)
        file_count_write((ssize_t)strlen(name));
    errno = failure;
    return !failure;
}

bool process_wait_for(sem_t *semaphore, int64_t most_ns) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t ns = until.tv_nsec + most_ns;
    until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
    return sem_timedwait(semaphore, &until) == 0;
}

/* A directory has two links, and one more for each directory in it. */
int64_t process_thread_count(void) {
    struct stat status;
    bool is_known = stat("/proc/self/task", &status) == 0 && status.st_nlink > 2;
    return is_known ? (int64_t)status.st_nlink - 2 : 0;
}

/* Our own threads read these while the program runs, and may close descriptors. */
static struct held_file open_in_task_directory(const char *name) {
    char path[64];
    struct held_file file;
    snprintf(path, sizeof path, "/proc/self/task/%s", name);
    held_file_open(&file, path, O_RDONLY, 0);
    return file;
}

thread_ids process_list_threads(void) {
    thread_ids ids = {0};
    struct held_file tasks = open_in_task_directory("");
    _Alignas(struct dirent64) char entries[2048];
    for (long size; (size = syscall(SYS_getdents64, held_file_descriptor(&tasks), entries,
                                    sizeof entries)) > 0;)
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *task = (const struct dirent64 *)at;
            pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
            at += task->d_reclen;
            if (id > 0 && !ARRAY_PUSH(ids, id))
                break;
        }
    held_file_close(&tasks);
    return ids;
}

/* libc makes such a number only from a pthread_t, and none for user mode. */
clockid_t process_thread_clock(pid_t id, enum thread_time time) {
    enum { OF_ONE_THREAD = 4 };
    return (clockid_t)(~(unsigned)id << 3 | OF_ONE_THREAD | time);
}

int64_t process_thread_time(pid_t id, enum thread_time time) {
    struct timespec now;
    if (clock_gettime(process_thread_clock(id, time), &now) != 0)
        return -1;
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void read_about(pid_t id, const char *name, char *text, size_t capacity) {
    char path[40];
    snprintf(path, sizeof path, "%d/%s", id, name);
    struct held_file file = open_in_task_directory(path);
    file_read_text(held_file_descriptor(&file), text, capacity);
    held_file_close(&file);
}

static const char *value_after(const char *text, const char *key, const char *otherwise) {
    const char *found = strstr(text, key);
    return found ? found + strlen(key) : otherwise;
}

struct thread_status process_thread_status(pid_t id) {
    char text[8192];
    read_about(id, "status", text, sizeof text);
    return (struct thread_status){
        .is_running = *value_after(text, "\nState:\t", "") == 'R',
        .blocked_signals = strtoull(value_after(text, "\nSigBlk:", "0"), NULL, 16),
        .sleeps = strtoll(value_after(text, "\nvoluntary_ctxt_switches:", "-1"), NULL, 10)};
}

int64_t process_thread_waiting_ns(pid_t id) {
    char text[80];
    read_about(id, "schedstat", text, sizeof text);
    return strtoll(value_after(text, " ", "0"), NULL, 10);
}

long process_thread_call(pid_t id) {
    char text[16], *end;
    read_about(id, "syscall", text, sizeof text);
    long number = strtol(text, &end, 10);
    return end == text ? -1 : number;
}
