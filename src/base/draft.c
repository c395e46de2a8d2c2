#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 10000 };

/* Not mkstemp, whose mode of 0600 could only be widened by changing the process's umask. */
static bool open_temporary(struct draft *draft) {
    const char *slash = strrchr(draft->path, '/');
    int directory_size = slash ? (int)(slash + 1 - draft->path) : 0;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        if (snprintf(draft->temporary, PATH_MAX, "%.*smpelog-%ld-%d.part", directory_size,
                     draft->path, (long)getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        draft->file = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (draft->file >= 0 || errno != EEXIST)
            break;
    }
    return draft->file >= 0;
}

bool draft_create(struct draft *draft, const char *path, struct error *error) {
    draft->file = -1;
    errno = ENAMETOOLONG;
    if (snprintf(draft->path, PATH_MAX, "%s", path) >= PATH_MAX || !open_temporary(draft))
        return fail_errno(error, "cannot write %s", path);
    return true;
}

bool draft_publish(struct draft *draft, struct error *error) {
    /* EINVAL comes from a file system that has no way to sync. */
    if (fsync(draft->file) != 0 && errno != EINVAL) {
        fail_errno(error, "cannot write %s", draft->path);
        draft_discard(draft);
        return false;
    }
    bool published = close(draft->file) == 0 && rename(draft->temporary, draft->path) == 0;
    draft->file = -1;
    if (!published) {
        fail_errno(error, "cannot write %s", draft->path);
        unlink(draft->temporary);
    }
    return published;
}

void draft_discard(struct draft *draft) {
    if (draft->file < 0)
        return;
    close(draft->file);
    unlink(draft->temporary);
    draft->file = -1;
}
