#include "record/output/output_name.h"

#include "base/array.h"
#include "clog/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_PROGRAM_NAME = 200 };

static const char FAILURE_NOTICE[] = "failed";

static bool cut_ending(char *text, const char *ending) {
    size_t length = strlen(text), size = strlen(ending);
    bool has_ending = length > size && strcasecmp(text + length - size, ending) == 0;
    if (has_ending)
        text[length - size] = '\0';
    return has_ending;
}

static void find_script_name(char *name, size_t size) {
    char words[4096];
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t length = read(file, words, sizeof words - 1);
    close(file);
    words[length > 0 ? length : 0] = '\0';
    for (char *word = words, *next; word < words + length; word = next) {
        next = word + strlen(word) + 1;
        if (cut_ending(word, ".py")) {
            snprintf(name, size, "%.*s", (int)size - 1, basename(word));
            return;
        }
    }
}

const char *program_name(void) {
    static char name[LONGEST_PROGRAM_NAME];
    if (!*name) {
        snprintf(name, sizeof name, "%s",
                 *program_invocation_short_name ? program_invocation_short_name : "program");
        if (strncmp(name, "python", strlen("python")) == 0)
            find_script_name(name, sizeof name);
    }
    return name;
}

bool make_spool_directory(const char *parent, char directory[PATH_MAX], struct error *error) {
    enum { ROOM_FOR_FILE_NAMES = 32 };
    char absolute[PATH_MAX];
    if (realpath(parent, absolute)) {
        errno = ENAMETOOLONG;
        if (snprintf(directory, PATH_MAX, "%s/mpelog-%s-XXXXXX", absolute, program_name()) <
                PATH_MAX - ROOM_FOR_FILE_NAMES &&
            mkdtemp(directory))
            return true;
    }
    *directory = '\0';
    return fail_errno(error, "cannot make a spool directory in %s", parent);
}

bool claim_failure_notice(const char *log_path) {
    char path[PATH_MAX + sizeof FAILURE_NOTICE];
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(log_path) - log_path), log_path,
             FAILURE_NOTICE);
    return mknod(path, S_IFREG | 0600, 0) == 0 || errno != EEXIST;
}

void abandon_spool_directory(const char *directory) {
    char log_path[PATH_MAX], live_path[PATH_MAX];
    clog_paths(directory, 0, log_path, live_path);
    if (*directory && rmdir(directory) != 0)
        claim_failure_notice(log_path);
}

void remove_rank_log(const char *directory, uint32_t rank) {
    char notice[PATH_MAX + sizeof FAILURE_NOTICE];
    snprintf(notice, sizeof notice, "%s/%s", directory, FAILURE_NOTICE);
    unlink(notice);
    clog_remove(directory, rank);
    rmdir(directory);
}

static void append(char path[PATH_MAX], const char *text, size_t size) {
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "%.*s", (int)size, text);
}

/* Outside a scheduler the process id keeps runs apart. */
static void append_job_id(char path[PATH_MAX]) {
    static const char *const variables[] = {"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID",
                                            "LSB_JOBID",    "FLUX_JOB_ID", "COBALT_JOBID",
                                            "JOB_ID"};
    char process_id[24];
    snprintf(process_id, sizeof process_id, "%ld", (long)getpid());
    const char *id = NULL;
    for (size_t index = 0; index < COUNT_OF(variables) && !(id && *id); index++)
        id = getenv(variables[index]);
    id = id && *id ? id : process_id;
    append(path, id, strcspn(id, "/"));
}

void output_path(const char *prefix, char path[PATH_MAX]) {
    *path = '\0';
    if (*prefix != '/' && getcwd(path, PATH_MAX) && strcmp(path, "/") != 0)
        append(path, "/", 1);
    for (; *prefix; prefix++) {
        if (prefix[0] == '%' && prefix[1] == 'j')
            append_job_id(path);
        else
            append(path, prefix, 1);
        prefix += prefix[0] == '%' && (prefix[1] == 'j' || prefix[1] == '%');
    }
    if (strcmp(basename(path), ".") == 0)
        *basename(path) = '\0';
    else if (strcmp(basename(path), "..") == 0)
        append(path, "/", 1);
    if (!*path || path[strlen(path) - 1] == '/')
        append(path, program_name(), strlen(program_name()));
    else if (!cut_ending(path, ".slog") && !cut_ending(path, ".clog2") &&
             !cut_ending(path, ".clog"))
        cut_ending(path, ".alog");
    append(path, ".slog", strlen(".slog"));
}

const char *short_path(const char *path) {
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    return length > 1 && strncmp(path, here, length) == 0 && path[length] == '/' ? path + length + 1
                                                                                 : path;
}

struct path suggested_output(const char *output, const char *spool) {
    struct path path;
    const char *name = basename(output);
    if (access(directory_name(output).text, W_OK | X_OK) == 0)
        snprintf(path.text, sizeof path.text, "%s", short_path(output));
    else if (access(".", W_OK) == 0 && access(name, F_OK) != 0)
        snprintf(path.text, sizeof path.text, "%s", name);
    else
        snprintf(path.text, sizeof path.text, "%.*s/%.*s", PATH_MAX - NAME_MAX - 2, spool, NAME_MAX,
                 name);
    return path;
}
