#include "base/permissions.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char ACCESS_LIST[] = "system.posix_acl_access";

static bool copy_access_list(const char *path, int file) {
    ssize_t size = getxattr(path, ACCESS_LIST, NULL, 0);
    if (size <= 0) {
        fremovexattr(file, ACCESS_LIST); /* one that the directory has handed down */
        return true;
    }
    void *list = malloc((size_t)size);
    bool is_copied = list && getxattr(path, ACCESS_LIST, list, (size_t)size) == size &&
                     fsetxattr(file, ACCESS_LIST, list, (size_t)size, 0) == 0;
    free(list);
    return is_copied;
}

void permissions_copy(const char *path, int file) {
    struct stat old;
    if (stat(path, &old) != 0)
        return;
    bool has_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, (uid_t)-1, old.st_gid) == 0;
    bool is_whole = has_group && copy_access_list(path, file);
    fchmod(file, old.st_mode & (S_IRWXU | S_IRWXO | (is_whole ? S_IRWXG : 0)));
}
