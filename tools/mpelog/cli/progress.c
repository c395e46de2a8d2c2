#include "progress.h"

#include "clock/ticks.h"
#include "slog/file.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUIET_NS = 1000000000, TICK_MS = 200, LINE_SIZE = 160 };

static const char ERASE[] = "\r\033[K";

static struct {
    pthread_mutex_t lock; /* of all the rest */
    bool is_on, is_shown;
    pthread_t ticker;
    int stop; /* the ticker ends when this can be read */
    const char *command, *activity, *stage;
    double fraction;
    uint64_t records, records_read; /* the latter is atomic, and the reader adds to it */
    uint64_t began_ns, due_ns;
    uint64_t writes, steps_at_tick; /* a step is a record read, or a write */
    enum { OUTPUT_IS_ELSEWHERE, OUTPUT_MAY_BE_SHOWN, OUTPUT_IS_SHOWN } output;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void put(const char *text) {
    while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR)
        continue;
}

static void erase(void) {
    if (progress.is_shown)
        put(ERASE);
    progress.is_shown = false;
}

static uint64_t records_read(void) {
    return __atomic_load_n(&progress.records_read, __ATOMIC_RELAXED);
}

static void describe(char line[LINE_SIZE], uint64_t now_ns) {
    uint64_t read = records_read(), records = progress.records;
    unsigned seconds = (unsigned)((now_ns - progress.began_ns) / 1000000000);
    if (progress.activity)
        snprintf(line, LINE_SIZE, "\r%s: %s, %d%%, %u s", progress.activity, progress.stage,
                 (int)(progress.fraction * 100), seconds);
    else if (read && records)
        snprintf(line, LINE_SIZE, "\r%s: reading the log%s, %d%%, %u s", progress.command,
                 read > records ? " again" : "",
                 (int)((double)((read - 1) % records + 1) / (double)records * 100), seconds);
    else
        snprintf(line, LINE_SIZE, "\r%s: working, %u s", progress.command, seconds);
}

/* A job in the background must not write over the shell's line. */
static void draw_if_due(void) {
    uint64_t now_ns = monotonic_ns();
    if (!progress.is_on || now_ns < progress.due_ns)
        return;
    progress.due_ns = now_ns + TICK_MS * 1000000 / 2;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    char line[LINE_SIZE + sizeof ERASE];
    describe(line, now_ns);
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_col < strlen(line))
        line[size.ws_col] = '\0';
    memcpy(line + strlen(line), ERASE + 1, sizeof ERASE - 1);
    put(line);
    progress.is_shown = true;
}

/* Then the command is waiting for a reader, which may be a pager that has the screen. */
static bool is_held_up(void) {
    uint64_t before = progress.steps_at_tick;
    progress.steps_at_tick = records_read() + progress.writes;
    return before == progress.steps_at_tick &&
           poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) == 0;
}

static void *tick(void *unused) {
    while (poll(&(struct pollfd){progress.stop, POLLIN, 0}, 1, TICK_MS) <= 0) {
        pthread_mutex_lock(&progress.lock);
        if (!is_held_up())
            draw_if_due();
        pthread_mutex_unlock(&progress.lock);
    }
    return unused;
}

/* A pipe may lead to the screen as well. Making way for all of a long stream would hide the line,
 * so that is done for its start alone. */
static void make_way(int descriptor) {
    pthread_mutex_lock(&progress.lock);
    progress.writes++;
    if (descriptor == STDERR_FILENO || progress.output != OUTPUT_IS_ELSEWHERE) {
        erase();
        progress.due_ns = monotonic_ns() + QUIET_NS;
    }
    if (descriptor == STDOUT_FILENO && progress.output == OUTPUT_MAY_BE_SHOWN)
        progress.output = OUTPUT_IS_ELSEWHERE;
    pthread_mutex_unlock(&progress.lock);
}

void progress_make_way(void) {
    make_way(STDOUT_FILENO);
}

static ssize_t write_stream(void *cookie, const char *data, size_t size) {
    int descriptor = *(const int *)cookie;
    make_way(descriptor);
    size_t done = 0;
    for (ssize_t step; done<size; done += step> 0 ? (size_t)step : 0)
        if ((step = write(descriptor, data + done, size - done)) < 0 && errno != EINTR)
            break;
    return (ssize_t)done;
}

static bool replace_stream(FILE **stream, int descriptor, int buffering) {
    static int descriptors[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    FILE *own =
        fopencookie(&descriptors[descriptor], "w", (cookie_io_functions_t){.write = write_stream});
    if (!own)
        return false;
    fflush(*stream);
    setvbuf(own, NULL, buffering, BUFSIZ);
    *stream = own;
    return true;
}

void progress_begin(const char *command) {
    struct stat status;
    if (!isatty(STDERR_FILENO) || fstat(STDOUT_FILENO, &status) != 0)
        return;
    progress.output = isatty(STDOUT_FILENO)     ? OUTPUT_IS_SHOWN
                      : S_ISREG(status.st_mode) ? OUTPUT_IS_ELSEWHERE
                                                : OUTPUT_MAY_BE_SHOWN;
    progress.command = command;
    progress.began_ns = monotonic_ns();
    progress.due_ns = progress.began_ns + QUIET_NS;
    if (!replace_stream(&stdout, STDOUT_FILENO, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF) ||
        !replace_stream(&stderr, STDERR_FILENO, _IONBF) ||
        (progress.stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return;
    /* Signals are for the command's own thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&progress.lock);
    progress.is_on = pthread_create(&progress.ticker, NULL, tick, NULL) == 0;
    pthread_mutex_unlock(&progress.lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_end(void) {
    pthread_mutex_lock(&progress.lock);
    bool was_on = progress.is_on;
    progress.is_on = false;
    erase();
    pthread_mutex_unlock(&progress.lock);
    if (was_on && eventfd_write(progress.stop, 1) == 0) {
        pthread_join(progress.ticker, NULL);
        close(progress.stop);
    }
}

void progress_follow(mpelog_file *log) {
    pthread_mutex_lock(&progress.lock);
    log->records_read = &progress.records_read;
    __atomic_store_n(&progress.records_read, 0, __ATOMIC_RELAXED);
    progress.records = mpelog_run_of(log)->records;
    progress.activity = NULL;
    pthread_mutex_unlock(&progress.lock);
}

void progress_set(const char *activity, const char *stage, double fraction) {
    pthread_mutex_lock(&progress.lock);
    progress.activity = activity;
    progress.stage = stage;
    progress.fraction = fraction;
    draw_if_due();
    pthread_mutex_unlock(&progress.lock);
}

bool progress_of_analysis(void *unused, double done) {
    (void)unused;
    progress_set(progress.command, "replaying the run", done);
    return true;
}
