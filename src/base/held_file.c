#include "base/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's table of descriptors grows to the highest in use, so we stay at its usual size. */
enum { USUAL_LIMIT = 1024 };

int descriptor_copy_aside(int descriptor) {
    struct rlimit limit;
    int end = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < USUAL_LIMIT
                  ? (int)limit.rlim_cur
                  : USUAL_LIMIT;
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, end - end / 8);
    return copy >= 0 ? copy : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int descriptor_move_aside(int descriptor) {
    int copy = descriptor < 0 ? -1 : descriptor_copy_aside(descriptor);
    if (copy < 0)
        return descriptor;
    close(descriptor);
    return copy;
}

/* Not fstat, for which NFS would first send all that has been written. */
static bool identify(int descriptor, uint64_t *device, uint64_t *inode) {
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) != 0)
        return false;
    *device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor;
    *inode = status.stx_ino;
    return true;
}

bool descriptor_is_file(int descriptor, const struct held_file *file) {
    uint64_t device, inode;
    return identify(descriptor, &device, &inode) && device == file->device && inode == file->inode;
}

bool held_file_adopt(struct held_file *file, int descriptor) {
    *file = (struct held_file){0};
    if (descriptor < 0)
        return false;
    if (!identify(descriptor, &file->device, &file->inode)) {
        close(descriptor);
        return false;
    }
    file->descriptor = descriptor;
    return true;
}

bool held_file_open(struct held_file *file, const char *path, int flags, unsigned mode) {
    return held_file_adopt(file, descriptor_move_aside(open(path, flags | O_CLOEXEC, mode)));
}

int held_file_descriptor(const struct held_file *file) {
    int descriptor = file->descriptor;
    if ((file->device || file->inode) && descriptor_is_file(descriptor, file))
        return descriptor;
    errno = EBADF;
    return -1;
}

static int open_again(struct held_file *file, const char *path, void (*prepare)(int)) {
    int descriptor = descriptor_move_aside(open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (descriptor < 0)
        return -1;
    if (!descriptor_is_file(descriptor, file)) {
        close(descriptor);
        errno = ESTALE;
        return -1;
    }
    if (prepare)
        prepare(descriptor);
    file->descriptor = descriptor;
    return descriptor;
}

int held_file_regain(struct held_file *file, const char *path, void (*prepare)(int)) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int descriptor = held_file_descriptor(file), cancel_state;
    if (descriptor >= 0)
        return descriptor;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    descriptor = held_file_descriptor(file);
    if (descriptor < 0)
        descriptor = open_again(file, path, prepare);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return descriptor;
}

void held_file_close(struct held_file *file) {
    int descriptor = held_file_descriptor(file);
    if (descriptor >= 0)
        close(descriptor);
    *file = (struct held_file){0};
}
