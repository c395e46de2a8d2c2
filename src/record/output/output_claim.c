#include "record/output/output_claim.h"

#include "base/files.h"
#include "base/held_file.h"
#include "base/varint.h"
#include "model/record.h"
#include "record/process/launcher.h"
#include "slog/tables/rows.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* All zeros for a file that is not there. */
struct file_version {
    uint64_t inode, size;
    int64_t written_ns;
};

static struct held_file directory;
static struct file_version replaceable, own_latest;

/* Past the host's cache, since another host may have written it a moment ago. */
static struct file_version version_of(const char *path) {
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0)
        return (struct file_version){0};
    return (struct file_version){status.stx_ino, status.stx_size,
                                 status.stx_mtime.tv_sec * 1000000000 + status.stx_mtime.tv_nsec};
}

static bool is_same_version(struct file_version one, struct file_version other) {
    return one.inode == other.inode && one.size == other.size && one.written_ns == other.written_ns;
}

static bool is_unchanged(const struct name_claim *claim) {
    return is_same_version(version_of(claim->path), replaceable);
}

/* Directories take read locks only, so we lock and then look for another holder. */
static bool try_lock(const char *name) {
    int file = held_file_descriptor(&directory);
    struct flock own = name_lock(name);
    if (fcntl(file, F_OFD_SETLK, &own) != 0 || !name_is_locked_in(file, name))
        return true;
    own.l_type = F_UNLCK;
    fcntl(file, F_OFD_SETLK, &own);
    return false;
}

/* Tasks of an array run in turn as well as side by side, and none is a rerun of another. */
static bool is_of_our_job_array(const char *path) {
    struct span ours = launcher_job_array();
    char problem[MPELOG_ERROR_SIZE];
    /* A pipe has no size, and must not be opened. */
    mpelog_file *log =
        ours.size && replaceable.size ? mpelog_open(path, problem, sizeof problem) : NULL;
    if (!log)
        return false;
    bool is_same = false;
    FOR_EACH_ROW(mpelog_property, row, log, MPELOG_TABLE_PROPERTY)
        is_same |= strcmp(row->key, PROPERTY_JOB_ARRAY) == 0 && strlen(row->value) == ours.size &&
                   memcmp(row->value, ours.data, ours.size) == 0;
    mpelog_close(log);
    return is_same;
}

static bool is_free(const char *path, int64_t replaces_before_ns) {
    replaceable = version_of(path);
    if (is_same_version(replaceable, (struct file_version){0}))
        return true;
    bool is_ours = replaces_before_ns > 0 && is_same_version(replaceable, own_latest);
    return access(path, W_OK) == 0 &&
           (is_ours || (replaceable.written_ns < replaces_before_ns && !is_of_our_job_array(path)));
}

void output_claim(struct name_claim *claim, int64_t replaces_before_ns) {
    output_claim_release();
    held_file_open(&directory, directory_name(claim->path).text, O_RDONLY | O_DIRECTORY, 0);
    claim->may_replace = is_unchanged;
    while (!(is_free(claim->path, replaces_before_ns) && try_lock(basename(claim->path))) &&
           name_claim_next(claim))
        continue;
}

void output_claim_note_written(const struct name_claim *claim) {
    replaceable = own_latest = version_of(claim->path);
}

void output_claim_release(void) {
    held_file_close(&directory);
}
