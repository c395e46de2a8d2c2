#include "base/files.h"

#include "base/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

_Thread_local struct file_traffic own_file_traffic;

ssize_t file_count_read(ssize_t result) {
    own_file_traffic.reads += result >= 0 || errno != EBADF;
    own_file_traffic.read_bytes += result > 0 ? result : 0;
    return result;
}

ssize_t file_count_write(ssize_t result) {
    own_file_traffic.writes += result >= 0 || errno != EBADF;
    own_file_traffic.written_bytes += result > 0 ? result : 0;
    return result;
}

/* What the program prints must not end up in our file. */
static int avoid_standard_streams(int file) {
    return file > STDERR_FILENO ? file : descriptor_move_aside(file);
}

int file_open(const char *path, int flags, unsigned mode) {
    return avoid_standard_streams(open(path, flags | O_CLOEXEC, mode));
}

bool file_may_reach(uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

/* Takes the result of one read or write. False if it failed, or if it moved nothing: then errno
 * becomes `errno_at_end`. */
static bool count_step(ssize_t step, size_t *done, int errno_at_end) {
    if (step > 0)
        *done += (size_t)step;
    else if (step == 0)
        errno = errno_at_end;
    return step > 0 || errno == EINTR;
}

/* A thread of the traced program must not be cancelled in here, where it may hold our lock. */
bool file_write_at(int file, const void *data, size_t size, uint64_t offset) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    bool is_good = file_may_reach(offset + size);
    for (size_t done = 0; is_good && done < size;) {
        ssize_t step = file_count_write(
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done)));
        is_good = count_step(step, &done, ENOSPC);
    }
    pthread_setcancelstate(state, NULL);
    return is_good;
}

bool file_read_at(int file, void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t step =
            file_count_read(pread(file, (char *)data + done, size - done, (off_t)(offset + done)));
        if (!count_step(step, &done, ENODATA))
            return false;
    }
    return true;
}

/* For file systems with no nameless files. No signal may end the process while it has a name. */
static int open_and_unlink(const char *directory) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/mpelog-scratch-XXXXXX", directory) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int file = avoid_standard_streams(mkostemp(path, O_CLOEXEC));
    if (file >= 0)
        unlink(path);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return file;
}

bool file_read_text(int file, char *text, size_t capacity) {
    ssize_t size = file_count_read(pread(file, text, capacity - 1, 0));
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool file_find_word(int file, uint32_t word, uint64_t *offset, uint64_t end) {
    enum { STEP = 4096 };
    char window[STEP + sizeof word - 1];
    uint64_t at = *offset;
    for (*offset = end; at < end && *offset == end; at += STEP) {
        size_t size = end - at < sizeof window ? end - at : sizeof window;
        if (!file_read_at(file, window, size, at))
            return false;
        const char *hit = memmem(window, size, &word, sizeof word);
        if (hit)
            *offset = at + (uint64_t)(hit - window);
    }
    return true;
}

bool file_cannot_be_nameless(int code) {
    return code == EOPNOTSUPP || code == EISDIR || code == EINVAL;
}

int file_open_scratch(const char *directory) {
    int file = file_open(directory, O_TMPFILE | O_RDWR, 0600);
    return file < 0 && file_cannot_be_nameless(errno) ? open_and_unlink(directory) : file;
}

struct path directory_name(const char *path) {
    struct path directory = {"."};
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(directory.text, sizeof directory.text, "%.*s",
                 slash == path ? 1 : (int)(slash - path), path);
    return directory;
}
