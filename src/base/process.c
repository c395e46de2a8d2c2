#include "base/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* A directory has two links, and one more for each directory in it. */
int64_t process_thread_count(int64_t process_id) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%" PRId64 "/task", process_id);
    return stat(path, &status) == 0 && status.st_nlink > 2 ? (int64_t)status.st_nlink - 2 : 0;
}
