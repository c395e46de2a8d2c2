#include "record/output/output_name.h"

#include "base/array.h"
#include "record/process/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool cut_ending(char *text, const char *ending) {
    size_t length = strlen(text), size = strlen(ending);
    bool has_ending = length > size && strcasecmp(text + length - size, ending) == 0;
    if (has_ending)
        text[length - size] = '\0';
    return has_ending;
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
