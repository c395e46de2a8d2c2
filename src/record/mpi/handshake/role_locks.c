#include "record/mpi/handshake/role_locks.h"

#include "base/held_file.h"
#include "record/process/launcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launcher's directory in /proc belongs to one job on one host, and needs no cleaning up. Each
 * rank has a byte of it for each role. */
static struct held_file launcher_directory;

struct marker_name {
    char text[40];
};

/* Only a rank with MPE_ALONE in a job of several hosts makes a file. */
static struct {
    pid_t holder;
    struct marker_name name;
    struct held_file directory, file;
} marker;

static off_t byte_of(int place, enum rank_role role) {
    return (off_t)place * (ROLE_ALONE + 1) + role;
}

static bool lock_byte(int file, off_t byte) {
    return fcntl(file, F_OFD_SETLK,
                 &(struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1}) == 0;
}

static bool is_locked_by_another(int file, off_t byte) {
    struct flock rival = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(file, F_OFD_GETLK, &rival) == 0 && rival.l_type != F_UNLCK;
}

static int open_launcher_directory(void) {
    char path[32];
    if (held_file_descriptor(&launcher_directory) < 0 && launcher_process() > 0) {
        snprintf(path, sizeof path, "/proc/%d", (int)launcher_process());
        held_file_open(&launcher_directory, path, O_RDONLY | O_DIRECTORY, 0);
    }
    return held_file_descriptor(&launcher_directory);
}

static bool name_marker(struct marker_name *name) {
    if (launcher_host_ranks().are_all)
        return false;
    uint64_t key = launcher_job_key();
    snprintf(name->text, sizeof name->text, ".mpelog-alone-%016" PRIx64, key);
    return key != 0;
}

/* Another user's file, or a link that one has made to a file of ours, is no marker. */
static int open_marker(const struct marker_name *name, int flags) {
    struct stat status;
    int file = open(name->text, flags | O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0 || (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                     status.st_uid == geteuid() && status.st_nlink == 1))
        return file;
    close(file);
    return -1;
}

bool role_locks_announce(enum rank_role role) {
    struct host_ranks host = launcher_host_ranks();
    bool is_locked =
        host.count > 0 && lock_byte(open_launcher_directory(), byte_of(host.own, role));
    if (role == ROLE_ALONE && name_marker(&marker.name) &&
        held_file_adopt(&marker.file, descriptor_move_aside(open_marker(&marker.name, O_CREAT)))) {
        marker.holder = getpid();
        held_file_open(&marker.directory, ".", O_PATH | O_DIRECTORY, 0);
        lock_byte(marker.file.descriptor, 0);
    }
    return is_locked;
}

enum rank_role role_locks_role_of(int place) {
    int directory = open_launcher_directory();
    return directory < 0                                                        ? ROLE_UNKNOWN
           : is_locked_by_another(directory, byte_of(place, ROLE_SHAKES_HANDS)) ? ROLE_SHAKES_HANDS
           : is_locked_by_another(directory, byte_of(place, ROLE_ALONE))        ? ROLE_ALONE
                                                                                : ROLE_UNTRACED;
}

bool role_locks_tell_of_a_lone_rank(void) {
    struct marker_name name;
    int file = name_marker(&name) ? open_marker(&name, 0) : -1;
    if (file < 0)
        return false;
    bool is_held = is_locked_by_another(file, 0);
    close(file);
    return is_held;
}

void role_locks_withdraw(void) {
    held_file_close(&launcher_directory);
    if (marker.holder != getpid())
        return;
    /* Closed first, or NFS would keep it under another name. */
    held_file_close(&marker.file);
    unlinkat(held_file_descriptor(&marker.directory), marker.name.text, 0);
    held_file_close(&marker.directory);
    marker.holder = 0;
}
