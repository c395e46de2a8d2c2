/* mpelog collect: saves this host's spools before its temporary directory is wiped. */
#include "base/draft.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/files/recovery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct harvest {
    const char *destination;
    char host[128];
    uint64_t spools, logs, bytes;
    struct error *error;
};

static bool join(struct path *path, const char *directory, const char *name, struct error *error) {
    return snprintf(path->text, sizeof path->text, "%s/%s", directory, name) < PATH_MAX ||
           fail(error, "%s: the path is too long", directory);
}

/* Only as much as was there at the start, as a running job keeps adding to it. */
static bool copy_content(struct harvest *harvest, int from, const char *from_path,
                         struct draft *to) {
    static char chunk[1 << 20];
    struct stat status;
    if (fstat(from, &status) != 0 || fchmod(to->file, 0600) != 0)
        return fail_errno(harvest->error, "cannot copy %s", from_path);
    for (uint64_t done = 0, size = (uint64_t)status.st_size, step; done < size; done += step) {
        step = size - done < sizeof chunk ? size - done : sizeof chunk;
        if (!file_read_at(from, chunk, step, done))
            return fail_errno(harvest->error, "cannot read %s", from_path);
        if (!file_write_at(to->file, chunk, step, done))
            return fail_errno(harvest->error, "cannot write %s", to->path);
        harvest->bytes += step;
    }
    return true;
}

static bool copy_file(struct harvest *harvest, const char *from_path, const char *to_path) {
    int from = open(from_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from < 0)
        return errno == ENOENT || fail_errno(harvest->error, "cannot read %s", from_path);
    struct draft to;
    bool is_copied = draft_create(&to, to_path, harvest->error) &&
                     copy_content(harvest, from, from_path, &to) &&
                     draft_publish(&to, harvest->error);
    draft_discard(&to);
    close(from);
    return is_copied;
}

static bool make_directory(const char *path, struct error *error) {
    return mkdir(path, 0700) == 0 || errno == EEXIST || fail_errno(error, "cannot create %s", path);
}

/* The buffers go first: what a running job flushes meanwhile is then in the log. */
static void copy_rank(struct harvest *harvest, const char *spool, const char *copy, uint32_t rank) {
    char log_path[PATH_MAX], live_path[PATH_MAX], log_copy[PATH_MAX], live_copy[PATH_MAX];
    clog_paths(spool, rank, log_path, live_path);
    clog_paths(copy, rank, log_copy, live_copy);
    harvest->logs += make_directory(copy, harvest->error) &&
                     copy_file(harvest, live_path, live_copy) &&
                     copy_file(harvest, log_path, log_copy);
}

static void copy_spool(struct harvest *harvest, const char *spool) {
    char name[NAME_MAX + sizeof harvest->host + 2];
    struct path copy;
    snprintf(name, sizeof name, "%.*s@%s", NAME_MAX, basename(spool), harvest->host);
    DIR *directory =
        join(&copy, harvest->destination, name, harvest->error) ? opendir(spool) : NULL;
    uint64_t before = harvest->logs;
    uint32_t rank;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (clog_is_log_name(entry->d_name, &rank))
            copy_rank(harvest, spool, copy.text, rank);
    harvest->spools += harvest->logs > before;
    if (directory)
        closedir(directory);
}

/* Only the user's own, and not the copies, which have a host in their names. */
static bool is_own_spool(const char *path) {
    struct stat status;
    const char *name = basename(path), *suffix = strrchr(name, '-');
    return strncmp(name, "mpelog-", strlen("mpelog-")) == 0 &&
           strlen(suffix) == strlen("-XXXXXX") && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static void search(struct harvest *harvest, const char *place) {
    struct path path;
    if (realpath(place, path.text) && is_own_spool(path.text)) {
        copy_spool(harvest, path.text);
        return;
    }
    DIR *directory = opendir(place);
    if (!directory) {
        fail_errno(harvest->error, "cannot read %s", place);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (join(&path, place, entry->d_name, harvest->error) && is_own_spool(path.text))
            copy_spool(harvest, path.text);
    closedir(directory);
}

static bool make_directories(const char *path, struct error *error) {
    struct path part;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(part.text, sizeof part.text, "%.*s", (int)(slash - path), path);
        mkdir(part.text, 0777);
    }
    return make_directory(path, error);
}

static int collect(struct request *request) {
    struct harvest harvest = {.destination = request->path, .error = &request->error};
    struct path usual = temporary_directory();
    gethostname(harvest.host, sizeof harvest.host - 1);
    if (!make_directories(harvest.destination, harvest.error))
        return EXIT_FAILURE;
    if (request->operands.count == 1)
        search(&harvest, usual.text);
    for (size_t index = 1; index < request->operands.count; index++)
        search(&harvest, request->operands.items[index]);
    if (harvest.logs > 0)
        complain("%s: saved %s rank log%s (%s) of %s spool%s in %s", harvest.host,
                 count_label(harvest.logs).text, plural(harvest.logs),
                 size_label(harvest.bytes).text, count_label(harvest.spools).text,
                 plural(harvest.spools), harvest.destination);
    else if (!harvest.error->failed)
        complain("%s: no spool in %s", harvest.host,
                 request->operands.count > 1 ? "the places given" : usual.text);
    return EXIT_SUCCESS;
}

const struct command collect_command = {
    .name = "collect",
    .operands = "DEST [PLACE]...",
    .summary = "save this host's rank logs before they are wiped",
    .description =
        "Copies your spool directories on this host into DEST, where 'mpelog merge DEST' finds "
        "those of\n"
        "all hosts. Run it once on each; the job may still be running. It looks in each PLACE, or\n"
        "else in MPE_TMPDIR or TMPDIR.",
    .use_operands = collect};
